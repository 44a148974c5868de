"""The page, in Chromium. CHROMIUM and CHROMEDRIVER name the programs if the PATH does not."""

import os
import shutil

import pytest
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.common.by import By

from keras_transformer import server as front_door
from tests.server.fakes import FakeModel, until

pytestmark = pytest.mark.slow

TRAP = "<img src=x onerror=document.title=1>"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program, driver = (
        os.environ.get(name.upper()) or shutil.which(name) for name in ("chromium", "chromedriver")
    )
    if not (program and driver):
        pytest.skip("Chromium or its driver is not installed.")
    options = ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in [*FLAGS.split(), *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.add_argument(f"--user-data-dir={tmp_path_factory.mktemp('profile')}")
    with Chrome(options, ChromeService(driver)) as browser:
        yield browser


class Page:
    def __init__(self, browser, server, width=1100):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 700}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get(server.url)
        self.browser = browser
        until(lambda: self["formats"].text)

    def __getitem__(self, id):
        return self.browser.find_element(By.ID, id)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def tab_to(self, id):
        for _ in range(30):
            if self.browser.switch_to.active_element == self[id]:
                return
            self.press(Keys.TAB)
        pytest.fail(f"The keyboard does not reach {id}.")

    def shows(self, id, text):
        until(lambda: text in self[id].text, 20)


def test_by_keyboard_alone(chromium, server):
    page = Page(chromium, server)
    page.tab_to("text")
    page.press("The dog runs home.")
    page.shows("translation", "de:THE DOG RUNS HOME.")
    assert (page["detected"].text, page["verdict"].text) == ("Read as English", "")
    page.tab_to("target")
    page.press("F")
    page.tab_to("add-term")
    page.press(Keys.ENTER, "dog", Keys.TAB, "toutou")
    page.shows("translation", "fr:THE toutou RUNS HOME.")
    page.press(Keys.TAB, Keys.ENTER)
    page.shows("translation", "fr:THE DOG RUNS HOME.")
    page.tab_to("choose")

    fetched = chromium.execute_script(
        "return performance.getEntriesByType('resource').map(e => e.name)"
    )
    assert all(url.startswith(server.url) for url in fetched)
    assert not chromium.get_log("browser")


def test_on_a_phone_a_doubt_is_marked_and_text_stays_text(chromium, server):
    page = Page(chromium, server, width=320)
    page["text"].send_keys(f"This is all right.\n\nThis is odd {TRAP} {'long' * 20}")
    page.shows("translation", f"{TRAP} {'LONG' * 20}")
    [marked] = page["translation"].find_elements(By.XPATH, "*")
    assert (marked.tag_name, marked.text[:14]) == ("mark", "de:THIS IS ODD")
    assert "may be wrong" in page["verdict"].text
    page["add-term"].click()
    assert chromium.execute_script("return document.documentElement.scrollWidth") == 320
    assert chromium.title == "Translate"


def test_a_dropped_file_comes_back(chromium, server, tmp_path):
    page = Page(chromium, server)
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path)}
    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    chromium.execute_script(
        """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([arguments[0]], "app.json"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));""",
        f'{{"{TRAP}": "This is odd", "b": "The dog is here"}}',
    )
    page.shows("file-result", "2 translated, 1 doubtful")
    assert TRAP in page["file-review"].text
    page["file-result"].find_element(By.TAG_NAME, "a").click()
    until((tmp_path / "app.json").exists)
    until(lambda: "de:THE DOG IS HERE" in (tmp_path / "app.json").read_text())

    (tmp_path / "a.docx").write_text("PK")
    page["file"].send_keys(str(tmp_path / "a.docx"))
    page.shows("file-result", "Save it as HTML")


def test_it_asks_for_a_key_and_swaps_languages(chromium, start):
    server = start(FakeModel(), FakeModel("de", ["en"]), keys=front_door.Keys(["right"]))
    page = Page(chromium, server)
    page["source"].send_keys("English")
    page["text"].send_keys("dog")
    page.shows("problem", "An API key is needed.")
    page["key"].send_keys("right")
    page.shows("translation", "de:DOG")
    page["swap"].click()
    page.shows("translation", "en:DE:DOG")
    assert not page["problem"].is_displayed()
