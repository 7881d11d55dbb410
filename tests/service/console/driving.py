"""The console as a user finds their way in it: by roles and labels."""

from contextlib import contextmanager
from dataclasses import dataclass

from playwright.sync_api import Page, expect

from gaitid.bench.served import Server
from scripts.browser import sign_in
from tests.served import ok


@contextmanager
def listening(page, event, listener):
    page.on(event, listener)
    try:
        yield
    finally:
        page.remove_listener(event, listener)


@dataclass
class Console:
    page: Page
    server: Server
    gallery: str

    def enter(self, screen, role="admin", *, tied=True):
        """Sign in with a new key, which is returned."""
        wanted = {"role": role, "gallery": self.gallery if tied else None}
        key = ok(self.server.client.post("/keys", json=wanted))
        self.page.goto(f"/#{screen}")
        sign_in(self.page, key["key"])
        expect(self.button("Sign out")).to_be_visible()
        return key

    def go(self, screen):
        self.page.get_by_role("link", name=screen, exact=True).click()
        expect(self.page.get_by_role("heading", name=screen, exact=True)).to_be_focused()

    def button(self, name):
        """In the topmost dialog, if several have one."""
        return self.page.get_by_role("button", name=name, exact=True).last

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def column(self, title):
        return self.page.locator(f"td[data-title='{title}']")

    def shows(self, *texts):
        for text in texts:
            expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def pixels(self, label):
        """A canvas's grey values, row by row."""
        rgba = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 44, 64).data].join()"
        canvas = self.page.get_by_role("img", name=label, exact=True)
        return list(map(int, canvas.evaluate(rgba).split(",")[::4]))

    def hold(self, address):
        """Requests to it wait in the returned list, until the test lets each go on."""
        held = []
        self.page.route(address, lambda route: held.append(route))
        return held

    def wait_until(self, condition):
        for _ in range(1500):
            if condition():
                return
            self.page.wait_for_timeout(20)
        raise TimeoutError
