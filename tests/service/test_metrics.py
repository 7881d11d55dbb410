from gaitid.metrics import RECENT, Latency, Metrics


def test_recent_latency_forgets_old_requests_and_leaves_out_refusals_and_other_routes():
    metrics = Metrics()
    for seconds in [60] * RECENT + [ms / 1000 for ms in range(RECENT, 0, -1)]:
        metrics.answered("POST", "/identify", 200, seconds)
    metrics.answered("POST", "/enroll", 503, 0.001)
    metrics.answered("GET", "/subjects", 200, 0.001)
    expected = Latency(samples=200, median_ms=100.5, p95_ms=190)
    assert metrics.recent_routes.latencies() == {"/identify": expected}
