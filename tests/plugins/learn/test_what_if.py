"""The report's panel, driven in Chromium, answers as `predict` does."""

import os
import shutil

import pytest

from evomlp_learn import load_model
from support import read_csv, write_csv

SET_VALUE = """
const [field, value] = arguments;
field.value = value;
field.dispatchEvent(new Event("input", {bubbles: true}));
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["headless", "no-first-run", f"user-data-dir={tmp_path_factory.mktemp('browser')}"]
    flags += [f"disable-{each}" for each in ("gpu", "quic", "sync", "background-networking")]
    flags += ["disable-component-update", "disable-dev-shm-usage"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


def shown(browser, name):
    return browser.find_element("id", name).get_attribute("data-value")


def test_the_panel_agrees_with_predict(awkward_model, awkward_inputs, browser, cli):
    model = load_model(awkward_model)
    cli("predict", awkward_model, write_csv("new.csv", awkward_inputs), "--out", "p.csv")
    browser.get(awkward_model.with_suffix(".html").as_uri())
    for inputs, expected in zip(awkward_inputs, read_csv("p.csv"), strict=True):
        for index, name in enumerate(model.kinds):
            field = browser.find_element("id", f"input-{index}")
            browser.execute_script(SET_VALUE, field, str(inputs[name]))
        if model.classes:
            assert shown(browser, "prediction") == expected["prediction"].removeprefix("'")
        for index, name in enumerate(model.classes):
            probability = float(expected[f"probability_{name}"])
            assert float(shown(browser, f"probability-{index}")) == pytest.approx(
                probability, abs=1e-6
            )
        for index, suffix in enumerate([] if model.classes else model.suffixes):
            for name in ("prediction", "low", "high"):
                value = float(shown(browser, f"{name}-{index}" if index else name))
                assert value == pytest.approx(float(expected[name + suffix]), rel=1e-6, abs=1e-8)
        assert bool(browser.find_element("id", "outside").text) == bool(expected["outside"])
    assert browser.get_log("browser") == []


def test_names_and_labels_stay_text(awkward_model, browser):
    model = load_model(awkward_model)
    browser.get(awkward_model.with_suffix(".html").as_uri())
    assert browser.find_elements("css selector", "img, b, i") == []
    labels = [label.text for label in browser.find_elements("css selector", "label")]
    assert sorted(labels) == sorted(model.kinds)
    choices = {option.text for option in browser.find_elements("css selector", "option")}
    assert choices == {level or "(empty)" for level in model.encoding.columns[2].all_levels}
    assert model.targets[0] in browser.find_element("css selector", "h1").text


def test_a_slider_moves_the_answer_and_the_button_restores_it(awkward_model, browser):
    browser.get(awkward_model.with_suffix(".html").as_uri())
    answer = "probability-0" if load_model(awkward_model).classes else "prediction"
    typical = shown(browser, answer)
    slider = browser.find_element("id", "slider-0")
    slider.send_keys("\ue010")  # The End key.
    field = browser.find_element("id", "input-0")
    assert float(field.get_attribute("value")) == pytest.approx(
        float(slider.get_attribute("max")), abs=0.2
    )
    assert shown(browser, answer) != typical
    browser.find_element("id", "typical").click()
    assert shown(browser, answer) == typical
