"""The compose files, as Compose itself resolves them. No Docker engine is needed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from gaitid.settings import Settings

ROOT = Path(__file__).parents[1]
VARIANTS = {"gpu": [], "cpu": ["cpu"]}

each_variant = pytest.mark.parametrize("overrides", VARIANTS.values(), ids=VARIANTS)


def find_compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]):
            answer = subprocess.run([*command, "version", "--short"], capture_output=True)
            if answer.returncode == 0 and not answer.stdout.startswith(b"1."):
                return command
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop("Docker Compose 2 or later is not installed.")


@pytest.fixture(scope="module")
def resolve(tmp_path_factory):
    """The services, unaffected by the developer's own variables and `.env`."""
    compose = find_compose()
    env_file = tmp_path_factory.mktemp("compose") / "env"
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GAITID_", "COMPOSE_"))
    }

    def services(overrides=(), *, trainer=True, **variables):
        env_file.write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))
        files = ["docker-compose.yml", *(f"docker/compose.{name}.yml" for name in overrides)]
        options = [f"--file={file}" for file in files] + (["--profile=trainer"] if trainer else [])
        answer = subprocess.run(
            [*compose, f"--env-file={env_file}", *options, "config", "--format=json"],
            cwd=ROOT,
            env=environment,
            capture_output=True,
            text=True,
        )
        if answer.returncode:
            raise ValueError(answer.stderr)
        return json.loads(answer.stdout)["services"]

    return services


def mounts(service):
    return {volume["target"]: volume for volume in service["volumes"]}


def extras(service):
    return set(service["build"]["args"]["EXTRAS"].split())


def devices(service):
    return service.get("deploy", {}).get("resources", {}).get("reservations", {}).get("devices", [])


@each_variant
def test_up_starts_the_service_and_database_with_health_checks_and_restarts(resolve, overrides):
    services = resolve(overrides, trainer=False)
    assert set(services) == {"gaitid", "database"}
    for service in services.values():
        assert service["restart"] == "unless-stopped"
    assert "pg_isready" in services["database"]["healthcheck"]["test"]
    assert "/readyz" in services["gaitid"]["healthcheck"]["test"][-1]
    assert services["gaitid"]["depends_on"]["database"]["condition"] == "service_healthy"


@each_variant
def test_only_the_service_can_reach_the_database(resolve, overrides):
    services = resolve(overrides)
    assert services["database"]["network_mode"] == "none"
    assert "ports" not in services["database"]
    sharing = {
        name
        for name, service in services.items()
        if any(volume["source"] == "socket" for volume in service["volumes"])
    }
    assert sharing == {"gaitid", "database"}
    folder = services["gaitid"]["environment"]["GAITID_DATABASE_URL"].partition("?host=")[2]
    assert mounts(services["gaitid"])[folder]["source"] == "socket"


@each_variant
def test_no_secret_has_a_default(resolve, overrides):
    for service in resolve(overrides).values():
        for name, value in service["environment"].items():
            if any(word in name for word in ("KEY", "PASSWORD", "SECRET", "TOKEN")):
                assert not value, name
            if name.endswith("URL"):
                assert value.startswith("postgresql://gaitid@/")
                assert "password" not in value


@each_variant
def test_the_port_is_on_loopback_unless_a_variable_moves_it(resolve, overrides):
    def published(**variables):
        ports = resolve(overrides, **variables)["gaitid"]["ports"]
        return [(port["host_ip"], int(port["published"]), port["target"]) for port in ports]

    assert published() == [("127.0.0.1", 8000, 8000)]
    assert published(GAITID_HOST="0.0.0.0", GAITID_PORT=9000) == [("0.0.0.0", 9000, 8000)]


@pytest.mark.parametrize("name", ["gaitid", "trainer"])
def test_a_gpu_is_reserved_and_required_except_in_the_cpu_variant(resolve, name):
    gpu, cpu = resolve()[name], resolve(["cpu"])[name]
    assert devices(gpu) == [{"driver": "nvidia", "device_ids": ["0"], "capabilities": ["gpu"]}]
    assert gpu["environment"]["GAITID_DEVICE"] == "cuda"
    assert not devices(cpu)
    assert cpu["environment"]["GAITID_DEVICE"] == "cpu"
    assert extras(gpu) == extras(cpu) | {"cuda"} != extras(cpu)
    assert gpu["image"] != cpu["image"]


def test_both_variants_keep_the_key_and_gallery_in_the_same_named_volumes(resolve):
    gpu, cpu = resolve(), resolve(["cpu"])
    for name, folder in (("gaitid", "/var/lib/gaitid"), ("database", "/var/lib/postgresql/data")):
        assert mounts(gpu[name])[folder]["type"] == "volume"
        assert mounts(gpu[name]) == mounts(cpu[name])


@each_variant
def test_only_the_trainer_gets_torch(resolve, overrides):
    services = resolve(overrides)
    assert "train" in extras(services["trainer"])
    assert extras(services["gaitid"]) <= {"cuda"}


@each_variant
def test_images_are_built_and_never_pulled(resolve, overrides):
    built = [service for service in resolve(overrides).values() if "build" in service]
    assert {service["pull_policy"] for service in built} == {"never"}


def test_every_setting_that_the_container_does_not_fix_passes_through(resolve):
    names = Settings.model_fields.keys() - {"host", "port", "data_dir", "device"}
    variables = {f"GAITID_{name.upper()}": f"my-{name}" for name in names}
    environment = resolve(**variables)["gaitid"]["environment"]
    assert environment == {**variables, "GAITID_DEVICE": "cuda"}


def test_the_default_environment_leaves_the_services_defaults_alone(resolve, monkeypatch):
    for name in list(os.environ):
        if name.startswith("GAITID_"):
            monkeypatch.delenv(name)
    defaults = Settings()
    for name, value in resolve()["gaitid"]["environment"].items():
        monkeypatch.setenv(name, value)
    assert {name for name, _ in set(Settings()) - set(defaults)} == {"device", "database_url"}


@each_variant
def test_the_trainer_reads_data_and_writes_as_the_hosts_user(resolve, overrides, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    trainer = resolve(
        overrides, GAITID_TRAINER_DATA=data, GAITID_TRAINER_OUT=out, GAITID_TRAINER_USER="501:20"
    )["trainer"]
    assert trainer["user"] == "501:20"
    assert {
        target: (volume["source"], volume.get("read_only", False))
        for target, volume in mounts(trainer).items()
    } == {"/data": (str(data), True), "/out": (str(out), False)}


@each_variant
def test_a_bundle_of_ones_own_is_mounted_read_only_and_served(resolve, overrides, tmp_path):
    service = resolve([*overrides, "bundle"], GAITID_BUNDLE=tmp_path)["gaitid"]
    volume = mounts(service)[service["environment"]["GAITID_MODEL"]]
    assert (volume["source"], volume["read_only"]) == (str(tmp_path), True)
    assert mounts(service).keys() > mounts(resolve(overrides)["gaitid"]).keys()


def test_the_bundle_file_asks_for_its_variable(resolve):
    with pytest.raises(ValueError, match="Set GAITID_BUNDLE"):
        resolve(["bundle"])


@each_variant
def test_two_replicas_share_the_database_and_the_key_and_have_a_port_each(resolve, overrides):
    one, two = (resolve([*overrides, *more])["gaitid"] for more in ([], ["replicas"]))
    assert two["scale"] == 2
    assert [(p["host_ip"], p["published"]) for p in two["ports"]] == [("127.0.0.1", "8000-8001")]
    assert (two["environment"], mounts(two)) == (one["environment"], mounts(one))
