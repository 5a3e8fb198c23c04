"""The page at /, in real Chromium."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, drop, wait_for_report, watched_page
from tests.support.service import ENDLESS, ROOT, STEP, eventually, table

CHURN = ROOT / "examples/churn.csv"
PHONE = {"viewport": {"width": 375, "height": 700}}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, **values):
    for name, value in values.items():
        page.get_by_label(name, exact=True).fill(value)


def shown_model(page, service):
    return service.client.get(f"/models/{page.url.rpartition('/')[2]}").json()


def lit_path(page):
    return page.locator("#tree li.lit").evaluate_all("items => items.map((item) => Number(item.dataset.node))")


def test_a_dropped_file_becomes_a_model_that_predicts_and_shows_its_path(browser, service):
    with watched_page(browser, service.url) as page:
        drop(page, "churn.csv", CHURN.read_text())
        expect(page.get_by_text("600 rows and 9 columns")).to_be_visible()
        expect(page.get_by_label("Column to predict")).to_have_value("churned")
        page.get_by_label("Use region").uncheck()
        enter(page, max_depth="3")
        press(page, "Train")
        wait_for_report(page)
        model = shown_model(page, service)
        assert model["params"]["max_depth"] == 3
        assert {column["name"] for column in model["excluded"]} == {"customer_id", "region"}

        enter(page, months="40", support_calls="")
        press(page, "Predict")
        row = service.client.get(f"/datasets/{model['dataset']}/rows?limit=1").json()[0]
        answer = service.predict(model, row | {"months": 40, "support_calls": None}, rule=True)
        expect(page.locator(".verdict b")).to_have_text(answer["predictions"][0])
        expect(page.locator(".result .bars")).to_contain_text("months")
        root, *_, leaf = lit_path(page)
        assert [root, leaf] == [0, *answer["rules"]]

        page.reload()
        eventually(lambda: service.client.get(f"/datasets/{model['dataset']}").status_code == 404)


def test_a_refused_file_is_settled_and_searched_by_keyboard_on_a_phone(browser, service):
    lines = [f"0{day}/0{month}/2024,{'ab'[day > 5]}" for day in range(1, 10) for month in range(1, 4)]
    with watched_page(browser, service.url, refusals=[422], **PHONE) as page:
        file = {"name": "days.csv", "mimeType": "text/csv", "buffer": "\n".join(["day,y", *lines]).encode()}
        page.get_by_label("Choose a table").set_input_files(file)
        expect(page.get_by_role("alert")).to_contain_text("date_order")
        page.get_by_label("date_order").press("m")
        page.get_by_label("encoding").press("Enter")
        expect(page.get_by_text("27 rows and 2 columns")).to_be_visible()
        page.get_by_label("max_depth").press_sequentially("1, 2\n")
        wait_for_report(page)
        assert shown_model(page, service)["search"]["candidates"] == 2
        assert page.get_by_role("img", name="scores over max_depth").evaluate("image => image.naturalWidth") > 0
        page.get_by_label("day", exact=True).fill("2024-08-01")
        page.keyboard.press("Enter")
        expect(page.locator(".verdict b")).to_have_text("b")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_rules_cut_offs_and_models_fit_a_phone(browser, service, train):
    model = train(CHURN, "churned", params={"max_depth": 3})
    with watched_page(browser, f"{service.url}/#/models/{model['id']}", **PHONE) as page:

        def hidden_width(name):
            return page.get_by_role("group", name=name).evaluate("frame => frame.scrollWidth - frame.clientWidth")

        assert hidden_width("Rules") == hidden_width("Cut-offs") == 0
        page.get_by_role("link", name="Models").click()
        assert hidden_width("Models") == 0


def test_markup_in_names_and_categories_stays_text(browser, service):
    name, target = '<img src=x onerror="alert(1)">', "</title><em>y"
    categories, classes = ["<script>alert(2)</script>", "\"'><em>&amp;"], ["<em>no</em>", "</style><em>"]
    text = io.StringIO()
    csv.writer(text).writerows([[name, target], *zip(categories * 10, classes * 10, strict=True)])
    with watched_page(browser, service.url) as page:

        def assert_shows(place, *texts):
            for each in texts:
                expect(page.locator(place)).to_contain_text(each)
            assert page.locator("main em, main script, img[src=x]").count() == 0

        drop(page, "<em>.csv", text.getvalue())
        assert_shows("main", "<em>.csv", name, target, *categories)
        press(page, "Train")
        wait_for_report(page)
        press(page, "Predict")
        assert_shows(".result", name, target, categories[0], classes[0])
        assert_shows("#tree", categories[0], *classes)
        assert_shows("#confusion", *classes)
        report = f"{service.url}/models/{shown_model(page, service)['id']}/report"
        page.get_by_role("link", name="Models").click()
        assert_shows(".models", target)
        page.goto(report)
        assert_shows("#rules", categories[0], *classes)
        assert page.title() == f"Predicting {target} · treeserve"


def test_a_path_lights_up_even_where_the_report_left_it_out(browser, service, train):
    model = train(table(x=range(2048), y=range(2048)), validation="none")
    with watched_page(browser, f"{service.url}/#/models/{model['id']}") as page:
        [rule] = service.predict(model, {"x": 2000}, rule=True)["rules"]
        wait_for_report(page)
        leaf = page.locator(f'[data-node="{rule}"]')
        assert leaf.count() == 0
        enter(page, x="2000")
        press(page, "Predict")
        expect(page.locator(".verdict b")).to_have_text("2,000")
        expect(leaf).to_be_visible()
        assert len(lit_path(page)) == 12


def test_a_running_job_shows_its_progress_and_can_be_cancelled(browser, service):
    model = service.submit(**ENDLESS).json()
    try:
        with watched_page(browser, f"{service.url}/#/models/{model['id']}") as page:
            expect(page.get_by_role("progressbar")).to_be_visible()
            press(page, "Cancel")
            expect(page.get_by_role("heading", name="Training was cancelled")).to_be_visible()
            assert shown_model(page, service)["status"] == "cancelled"
    finally:
        service.client.delete(f"/models/{model['id']}")


def test_models_are_listed_compared_and_deleted(browser, service, train):
    for depth in 1, 3:
        train(CHURN, "churned", params={"max_depth": depth}, alias=f"listed-{depth}")
    with watched_page(browser, f"{service.url}/#/models") as page:
        page.get_by_label("Compare listed-1").check()
        page.get_by_label("Compare listed-3").check()
        comparison = page.get_by_role("group", name="Comparison")
        expect(comparison.get_by_role("row", name="max_depth").get_by_role("cell")).to_have_text(["1", "3"])
        page.once("dialog", lambda dialog: dialog.accept())
        press(page, "Delete listed-1")
        expect(page.get_by_role("link", name="listed-1")).to_have_count(0)
        expect(comparison).to_have_count(0)
    assert [service.client.get(f"/models/listed-{depth}").status_code for depth in (1, 3)] == [404, 200]


def test_a_downloaded_report_folds_sorts_and_filters_with_no_service(browser, service, train, tmp_path):
    model = train(CHURN, "churned", params={"max_depth": 4})
    with watched_page(browser, f"{service.url}/#/models/{model['id']}") as page:
        with page.expect_download() as download:
            press(page, "Download report")
        download.value.save_as(tmp_path / "report.html")
    with watched_page(browser, (tmp_path / "report.html").as_uri(), offline=True) as page:
        leaves, rules = page.locator("div.node:visible"), page.locator("#rules tbody tr:visible")
        press(page, "Unfold all")
        assert leaves.count() == rules.count() == model["size"]["leaves"]
        page.locator("button.node").first.press("Enter")
        assert leaves.count() == 0

        press(page, "Rows")
        sizes = [int(text) for text in rules.locator("td:last-child").all_inner_texts()]
        assert sizes == sorted(sizes)
        assert sum(sizes) == 600
        wanted = [text for text in rules.all_text_contents() if "autopay" in text]
        page.get_by_label("Filter rules").fill("AUTOPAY")
        assert rules.all_text_contents() == wanted
        assert 0 < len(wanted) < len(sizes)


def test_the_page_asks_for_a_key_until_it_has_the_right_one(browser, start_service):
    key = "a-key-for-the-page-test"
    with watched_page(browser, start_service(api_keys=key).url, refusals=[401]) as page:
        drop(page, "step.csv", "\n".join(f"{x},{y}" for x, y in [STEP["columns"], *STEP["rows"]]))
        for reason, attempt in ("needs a key", "wrong"), ("did not accept", key):
            expect(page.get_by_role("dialog")).to_contain_text(reason)
            page.keyboard.type(f"{attempt}\n")
        press(page, "Train")
        wait_for_report(page)
        press(page, "Predict")
        expect(page.locator(".verdict b")).to_have_text("a")
        expect(page.locator("#usage")).to_contain_text("Bearer $TREESERVE_KEY")
        assert key not in page.content()
