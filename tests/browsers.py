"""Chromium and Firefox behind one small interface. Playwright cannot drive a stock Firefox, so Marionette does."""

import contextlib
import shutil
import socket

import pytest

WATCH = "(window.errors = [], addEventListener('error', (event) => errors.push(event.message)))"


class Chromium:
    def __init__(self, stack):
        program = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("Chromium is not installed")
        playwright = stack.enter_context(pytest.importorskip("playwright.sync_api").sync_playwright())
        self.page, self.requests = playwright.chromium.launch(executable_path=program).new_page(has_touch=True), []
        self.page.on("request", lambda request: self.requests.append(request.url))

    def visit(self, url, width):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto("about:blank")
        self.page.goto(url)

    def js(self, expression):
        return self.page.evaluate(expression)

    def tap(self, selector):
        self.page.locator(selector).first.tap()

    def press(self, key):
        self.page.keyboard.press(key)


class Firefox:
    requests = ()

    def __init__(self, stack, folder):
        program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not installed")
        driver = pytest.importorskip("marionette_driver.marionette")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.client = driver.Marionette(
            bin=program, port=port, headless=True, gecko_log=str(folder), workspace=str(folder)
        )
        stack.callback(self.client.cleanup)
        self.client.start_session()

    def visit(self, url, width):
        self.client.set_window_rect(width=width, height=900)
        self.client.navigate("about:blank")
        self.client.navigate(url)

    def js(self, expression):
        return self.client.execute_script(f"return {expression}", sandbox=None)

    def tap(self, selector):
        self.client.find_element("css selector", selector).click()

    def press(self, key):
        codes = {"Tab": "\ue004", "Enter": "\ue007", "ArrowDown": "\ue015", "End": "\ue010", "Space": " "}
        self.client.actions.sequence("key", "keyboard").send_keys(codes[key]).perform()


@contextlib.contextmanager
def browser(name, folder):
    with contextlib.ExitStack() as stack:
        yield Chromium(stack) if name == "chromium" else Firefox(stack, folder)
