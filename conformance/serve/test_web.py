"""Walks the web page in Chromium."""

import json
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright
from running import deltactl, serving

# A name can hold no slash and no equals sign.
MARKED_NAME = "<img src><script>alert(1)&\"'#?"
MARKUP = "<script>alert(2)</script><img src=x onerror=alert(3)><b>bold</b>"
TABS = ["Overview", "Rows", "History", "Tags", "Jobs"]

expect.set_options(timeout=30_000)


def append(table, *rows):
    source = table.parents[2] / "rows.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    deltactl("append", table, source)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    lake = tmp_path_factory.mktemp("web") / "lake"
    orders = lake / "sales" / "orders"
    columns = "id BIGINT NOT NULL, amount DECIMAL(38,2), country STRING"
    deltactl("create", orders, "--schema", columns, "--partition-by", "country", "--property", "db.password=hunter2")
    append(orders, {"id": 2**63 - 1, "amount": "12345678901234567890.10", "country": "DE"})
    append(orders, {"id": 2, "amount": None, "country": "FR"})
    deltactl("tag", "create", orders, "audited")
    deltactl("branch", "create", orders, "trial")

    marked = lake / "odd" / MARKED_NAME
    deltactl("create", marked, "--schema", f"`<i>` STRING COMMENT '{MARKUP}'", "--property", f"note={MARKUP}")
    append(marked, {"<i>": MARKUP})
    deltactl("sql", f"COMMENT ON TABLE t IS '{MARKUP}'", "--table", f"t={marked}")

    torn = lake / "odd" / "torn"
    deltactl("create", torn, "--schema", "id BIGINT")
    (torn / "_delta_log" / f"{1:020}.json").write_text('{"add":')
    return lake


@pytest.fixture(scope="module")
def url(lake):
    with serving(lake) as server:
        yield server.url


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH: run .ci/tools browser"
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", only_loopback])


@pytest.fixture
def refusals():
    """What a test expects Chromium to log of failed requests, such as a status."""
    return []


@pytest.fixture
def page(browser, refusals):
    """Fails the test on a console error, a dialog, or a request that has a token in its URL or another origin."""
    context = browser.new_context()
    page = context.new_page()
    errors, requests = [], []
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(f"dialog {dialog.message}"), dialog.dismiss()))
    context.on("request", lambda request: requests.append(request.url))
    yield page
    context.close()
    expected = [e for e in errors if e.startswith("Failed to load resource") and any(r in e for r in refusals)]
    assert errors == expected
    assert [request for request in requests if not request.startswith(requests[0]) or "dlt_" in request] == []


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def open_tab(page, name):
    link = page.get_by_role("navigation").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def test_the_list_leads_to_each_section_of_a_table(page, url):
    page.goto(url)
    expect(page.locator("tbody a")).to_have_text([f"odd.{MARKED_NAME}", "odd.torn", "sales.orders"])
    page.get_by_role("link", name="sales.orders").click()
    expect(region(page, "Schema").locator("td.code")).to_have_text(["BIGINT", "DECIMAL(38,2)", "STRING"])
    expect(region(page, "Layout")).to_contain_text("Partition columnscountry")
    expect(region(page, "Properties")).to_contain_text("db.password[redacted]")
    expect(region(page, "File sizes").get_by_role("img")).to_have_accessible_name("2 files from 0 B to 4 KiB")
    expect(region(page, "Growth").locator("circle")).to_have_count(3)

    open_tab(page, "Rows")
    for cell in ["9223372036854775807", "12345678901234567890.10", "null"]:
        expect(page.get_by_role("cell", name=cell, exact=True)).to_be_visible()
    open_tab(page, "History")
    expect(page.locator("td.name")).to_have_text(["WRITE", "WRITE", "CREATE TABLE"])
    assert "hunter2" not in page.content()
    open_tab(page, "Tags")
    page.reload()
    expect(page.locator("td.name")).to_have_text(["audited", "trial"])
    open_tab(page, "Jobs")
    expect(region(page, "Jobs")).to_be_visible()
    page.go_back()
    expect(region(page, "Tags")).to_be_visible()


def test_markup_stays_text(page, url):
    page.goto(url)
    page.get_by_role("link", name=MARKED_NAME).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"odd.{MARKED_NAME}")
    expect(page.get_by_text(MARKUP, exact=True)).to_have_count(3)  # two comments and a property
    for tab in TABS:
        open_tab(page, tab)
        expect(page.locator("main").locator("img, script, b, i")).to_have_count(0)
    open_tab(page, "Rows")
    expect(page.get_by_role("cell")).to_have_text([MARKUP])


def test_the_keyboard_is_enough(page, url):
    page.goto(url)
    page.get_by_role("searchbox").press_sequentially("orders")
    for _ in range(page.get_by_role("columnheader").count() + 2):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="sales.orders")).to_be_focused()
    for key in ["Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(region(page, "Sample rows")).to_be_visible()
    expect(page.get_by_role("link", name="Rows")).to_be_focused()


def test_a_narrow_screen_does_not_scroll_sideways(page, url):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{url}/#/odd.{quote(MARKED_NAME)}")
    for tab in TABS:
        open_tab(page, tab)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, tab


def test_a_thousand_tables_with_their_health_take_one_request(page, url):
    now = "2025-03-01T12:00:00Z"
    health = {"checkedAt": now, "committedAt": now, "version": 1, "numFiles": 1, "numSmallFiles": 0, "due": []}
    tables = [{"name": f"t{i:03}", "health": {**health, "sizeInBytes": i}} for i in range(1000)]
    tables[500]["health"]["problem"] = MARKUP
    tables[600]["health"]["due"] = ["compact"]
    run = {"job": "compact", "reason": "90 small files", "startedAt": now, "seconds": 1.5, "result": MARKUP}
    jobs = {"maintained": True, "health": tables[600]["health"], "runs": [{**run, "failed": True}]}
    page.route("**/v1/tables", lambda route: route.fulfill(json={"tables": tables, "numTables": 1000}))
    page.route("**/v1/tables/t600/jobs", lambda route: route.fulfill(json=jobs))
    asked = []
    page.on("request", lambda request: "/v1/" in request.url and asked.append(request.url))

    page.goto(url)
    names = page.locator("tbody a")
    expect(page.get_by_role("status")).to_have_text("1,000 tables, 1 with a problem")
    page.get_by_role("button", name="Show more").click()
    expect(names).to_have_count(400)
    page.get_by_role("button", name="Size").click()
    expect(names.first).to_have_text("t999")
    page.get_by_role("button", name="Health").click()
    expect(page.locator("tbody tr").first).to_contain_text(f"t500Problem{MARKUP}")
    page.get_by_role("searchbox").fill("compact")
    expect(names).to_have_text(["t600"])
    assert len(asked) == 1

    page.goto(f"{url}/#/t600/jobs")
    cells = ["2025-03-01 12:00:00 UTC", "compact", "90 small files", f"Failed {MARKUP}", "1.50 s"]
    expect(page.get_by_role("cell")).to_have_text(cells)


def test_a_token_is_asked_for_and_kept_for_the_tab(page, lake, tmp_path, refusals):
    refusals += ["401", "403"]
    made = deltactl("token", "create", tmp_path, "viewer", "--grant", "read:sales.*", "--format", "json")
    token = json.loads(made)["token"]
    with serving(lake, "--tokens", tmp_path) as server:
        page.goto(server.url)
        field = page.get_by_label("Token")
        field.fill("wrong")
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("does not know that token")
        field.fill(token)
        field.press("Enter")
        expect(page.locator("tbody a")).to_have_text(["sales.orders"])
        page.reload()
        expect(page.locator("tbody a")).to_have_text(["sales.orders"])
        assert page.evaluate("[Object.values(sessionStorage), localStorage.length, document.cookie]") == [
            [token],
            0,
            "",
        ]
        page.goto(f"{server.url}/#/odd.torn")
        expect(page.get_by_role("alert")).to_contain_text("No access")
        page.get_by_role("button", name="Forget token").click()
        expect(field).to_be_focused()
        assert page.evaluate("sessionStorage.length") == 0


def test_a_damaged_or_missing_table_is_named(page, url, lake, refusals):
    refusals += ["500", "404"]
    page.goto(f"{url}/#/odd.torn")
    expect(page.get_by_role("alert")).to_contain_text("This table is damaged")
    assert str(lake) not in page.content()
    page.goto(f"{url}/#/odd.none")
    expect(page.get_by_role("alert")).to_contain_text("No such table")


def test_an_empty_lake_and_a_server_that_has_gone_are_named(page, tmp_path, refusals):
    refusals.append("ERR_CONNECTION")
    with serving(tmp_path) as server:
        page.goto(server.url)
        expect(page.get_by_text("This lake has no tables yet")).to_be_visible()
    page.get_by_role("button", name="Refresh").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
