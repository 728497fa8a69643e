"""A real, headless Chromium, and ways to wait for a page that keeps redrawing itself."""

import os
import shutil

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from conftest import wait_until

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage""".split()
# Whatever the browser itself would like to reach, it finds only this machine.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Browser:
    def __init__(self, profile):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in (*FLAGS, LOOPBACK_ONLY, f"--user-data-dir={profile}"):
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        options.accept_insecure_certs = True
        options.ignore_local_proxy_environment_variables()
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.resize(1280, 900)

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def prefer(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def go(self, fragment):
        """Returns once the view at that address has loaded."""
        self.driver.execute_async_script("""
            const [fragment, done] = arguments;
            if (location.hash === fragment) return done();
            addEventListener('hashchange', () => setTimeout(done), {once: true});
            location.hash = fragment;""", fragment)
        self.find("main > :not(.loading)")

    def refresh(self):
        """Has the page read everything again now, as it does every few seconds."""
        self.run("dispatchEvent(new Event('refresh'))")

    def value(self, selector):
        return self.find(selector).get_property("value")

    def is_in_sight(self, element):
        return self.run("const {top, bottom} = arguments[0].getBoundingClientRect();"
                        "return top >= 0 && bottom <= innerHeight", element)

    def texts(self, selector):
        return self.run("return Array.from(document.querySelectorAll(arguments[0]),"
                        " element => element.textContent)", selector)

    def await_text(self, selector, text):
        wait_until(lambda: any(text in found for found in self.texts(selector)),
                   f"{text!r} in {selector}")

    def find(self, selector):
        return wait_until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def click(self, selector, text=""):
        def clicked():
            try:
                found = self.run("return Array.from(document.querySelectorAll(arguments[0]))"
                                 ".find(element => element.textContent.includes(arguments[1]))",
                                 selector, text)
                return found and found.click() is None
            except exceptions.StaleElementReferenceException:
                return False
        wait_until(clicked, f"{selector} with {text!r}")

    def complaints(self):
        """What the console has got since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] in ("WARNING", "SEVERE")]
