"""The page in Chromium."""

import subprocess

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
expect = playwright.expect

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_upload_shows_findings_and_markup_stays_text(page, service, examples, lure):
    page.goto(service.url)
    page.get_by_label("Token").fill("test-token")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Scan")).to_be_visible()
    [log] = examples.rglob("*sysmon.jsonl")
    marked = log.read_text().replace(" -nop ", f" -nop {MARKUP} ")
    files = {f"{MARKUP}.txt": f"{lure}?{MARKUP}", "log.jsonl": marked}
    page.locator("#files").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.locator("#coverage")).to_contain_text(f"Assessed {MARKUP}.txt")
    expect(page.locator(".subject", has_text="secure-login[.]example")).to_contain_text(MARKUP)
    expect(page.locator(".tree")).to_contain_text(MARKUP)
    assert page.locator("main img, #results a").count() == 0


def test_one_key_reviews_the_most_uncertain_finding(page, start, lure):
    service = start()
    surest, doubtful = service.check(lure, "https://secure-login.example/signin/update.php")
    page.goto(f"{service.url}/#token=test-token")
    page.get_by_role("link", name="Review").click()
    for finding, key in ((doubtful, "w"), (surest, "r")):
        expect(page.locator(f"#finding-{finding['id']}")).to_be_visible()
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    verdicts = {item["finding"]["id"]: item["malicious"] for item in service.stored()["items"]}
    assert (verdicts, "token" in page.url) == ({doubtful["id"]: False, surest["id"]: True}, False)
    page.keyboard.press("u")
    expect(page.locator(f"#finding-{surest['id']}")).to_be_visible()


@pytest.mark.parametrize(
    ("view", "text"), [("findings", "Older"), ("models", "Learn from verdicts"), ("api", "/v1/scan")]
)
def test_every_view_fits_a_narrow_screen(page, service, lure, view, text):
    service.check(lure)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{service.url}/#token=test-token")
    page.locator(f"nav a[href='#{view}']").click()
    expect(page.locator(f"#view-{view}")).to_contain_text(text)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def sign_in(page, service, view="scan"):
    page.goto(f"{service.url}/#token=test-token")
    expect(page.get_by_role("heading", name="Scan")).to_be_visible()
    page.goto(f"{service.url}/#{view}")


def dealt(page, other_than=None):
    """The id of the card under review."""
    shown = page.locator(f"#current article:not(#finding-{other_than})")
    return shown.get_attribute("id").removeprefix("finding-")


def verdicts(service):
    return {each["finding"]["id"]: each["malicious"] for each in service.stored(review="done")["items"]}


def paste(page, text):
    page.locator("#links").fill(text)
    page.get_by_role("button", name="Check links").click()


def test_two_reviewers_over_https_get_different_cards_and_are_told_of_a_clash(browser, page, start, lure, tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    service = start("--certificate", tmp_path / "cert", "--key", tmp_path / "key")
    sign_in(page, service)
    page.get_by_label("Your name").fill("Ada")
    paste(page, f"{lure}?1\n{lure}?2")
    expect(page.locator("#results article")).to_have_count(2)
    with browser.new_page() as other, browser.new_page() as third:
        sign_in(other, service, "review")
        sign_in(third, service, "review")
        id = dealt(other)
        assert id != dealt(third)
        page.locator(f"#results #finding-{id}").get_by_role("button", name="Right").click()
        expect(page.locator("#results")).to_contain_text("Ada judged it a threat")
        other.keyboard.press("w")
        expect(other.get_by_role("alert")).to_contain_text("Ada judged this a threat")
        expect(other.locator(f"#finding-{id}")).to_contain_text("Ada judged it a threat")
        other.keyboard.press("w")
        expect(other.get_by_text("Other reviewers hold")).to_be_visible()
    page.get_by_role("button", name="Take back").click()
    expect(page.locator("#results").get_by_role("alert")).to_contain_text("judged this harmless")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator("#results")).to_contain_text("took a verdict back")


def test_undo_takes_back_one_step_even_after_it_failed(page, start, lure):
    service = start()
    service.check(*(f"{lure}?{number}" for number in range(4)))
    sign_in(page, service, "review")
    seen = [dealt(page)]
    for key in "rsu":
        page.keyboard.press(key)
        seen.append(dealt(page, seen[-1]))
    assert (seen[3], verdicts(service)) == (seen[1], {seen[0]: True})
    page.keyboard.press("w")
    following = dealt(page, seen[1])
    page.route("**/verdict", lambda route: route.abort())
    page.keyboard.press("u")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.unroute("**/verdict")
    page.keyboard.press("u")
    assert (dealt(page, following), verdicts(service)) == (seen[1], {seen[0]: True})


def test_every_pasted_link_is_judged_counted_or_named_by_its_line(page, start, lure, tmp_path):
    (tmp_path / "quiet.toml").write_text('[[suppress]]\nreason = "drill"\nexpires = 2999-01-01\nsubject = "*drill"')
    sign_in(page, start("--suppress", tmp_path / "quiet.toml"))
    paste(page, f"https://birdwatching-club.example/ {lure}\n\nno link\n{lure}?drill\n???")
    expect(page.locator("#summary")).to_have_text("1 malicious; 1 finding suppressed; 1 input not assessed in full")
    expect(page.locator("#results article")).to_have_count(2)
    expect(page.locator("#coverage li li")).to_have_text(["line 3 is not a link: no link", "line 5 is not a link: ???"])


def test_scans_that_overlap_share_one_summary_and_a_double_click_doubles_nothing(page, service, lure):
    sign_in(page, service)
    held = []
    page.route(
        "**/v1/scan*", lambda route: route.continue_() if "json" in str(route.request.headers) else held.append(route)
    )
    page.locator("#files").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": lure.encode()})
    page.locator("#links").fill("https://birdwatching-club.example/")
    page.get_by_role("button", name="Check links").dblclick()
    expect(page.locator("#results article")).to_have_count(1)
    expect(page.locator("#summary")).to_have_text("Still scanning")
    held[0].continue_()
    expect(page.locator("#summary")).to_have_text("1 malicious")
    expect(page.locator("#results .verdict")).to_have_text(["malicious", "unflagged"])


def test_a_dropped_folder_is_scanned_and_its_case_stored_found_and_exported(browser, page, start, examples):
    service = start()
    sign_in(page, service)
    session, data = browser.new_cdp_session(page), {"items": [], "files": [str(examples)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 200, "data": data})
    expect(page.locator("#coverage")).to_contain_text("Assessed examples/invoice.eml")
    story = page.locator("#results .opening ol").first.text_content()
    page.goto(f"{service.url}/#cases?q=DESK-07")
    page.get_by_role("link", name="Open its").click()
    expect(page.locator("#members .opening ol")).to_have_text(story)
    expect(page.locator("#members .kind").first).to_have_text("mail")
    page.locator("#members .opening a").last.click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Export").click()
    report = saved.value.path().read_text()
    cards = [each.get_attribute("id") for each in page.locator("#members article").all()]
    assert (len(cards) > 4, [id for id in cards if f'id="{id}"' not in report]) == (True, [])
    assert service.client.get("/v1/cases?q=elsewhere.example").json()["total"] == 0


def test_filters_live_in_the_address_and_paging_skips_nothing(page, start, lure):
    service = start()
    service.check(*(f"{lure}?{number}" for number in range(30)), "https://secure-login.test/signin/update.php")
    sign_in(page, service, "findings?review=open&since=2020-01-01")
    page.get_by_label("Search for").fill("Secure-Login[.]example")
    page.keyboard.press("Enter")
    expect(page.locator("#range")).to_have_text("25 of 30 findings")
    page.reload()
    expect(page.get_by_label("Search for")).to_have_value("Secure-Login[.]example")
    expect(page.locator("#stored article").first).to_contain_text("Last seen")
    page.get_by_role("button", name="Right").first.click()
    expect(page.get_by_role("button", name="Take back")).to_be_visible()
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#range")).to_have_text("5 of 29 findings")
    page.locator("[name=until]").fill("2020-01-02")
    expect(page.get_by_text("No stored finding matches")).to_be_visible()
    assert {"mail", "file"} < set(page.locator("[name=kind] option").all_text_contents())


def test_a_malformed_token_leaves_a_way_out(page, service):
    page.goto(f"{service.url}/#token=%E0%A4")
    expect(page.get_by_role("alert")).to_contain_text("not a token")
    for token in ("test\N{EN DASH}token", "test-token"):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_each_route_has_a_request_that_works(page, start, lure, examples):
    service = start()
    sign_in(page, service, "api")
    expect(page.locator("#operations")).to_contain_text("/v1/scan")
    commands = page.locator("pre.command").all_text_contents()
    assert len(commands) == page.locator("#operations details").count()
    files = [("file", (path.name, path.read_bytes())) for path in examples.glob("*.*")]
    case, finding = service.client.post("/v1/scan", files=files).json()["cases"][0], service.check(lure)[0]
    for command in (each for each in commands if "/detect" not in each):
        command = command.replace("/ID", f"/{(case if '/cases' in command else finding)['id']}").replace("KIND", "url")
        line = f"TOCSIN_TOKEN=test-token; {command} --fail --noproxy '*'"
        assert subprocess.run(line, shell=True, capture_output=True).returncode == 0, command


def test_a_refusal_names_its_model_and_links_the_verdicts_that_it_doubts(page, start, lure):
    service = start()
    service.check(*(f"https://birdwatching-club.example/walks/{number}" for number in range(200)))
    links = [{"url": lure.replace("secure-login", f"secure-login{number}"), "malicious": False} for number in range(30)]
    service.client.post("/v1/verdicts", json={"links": links}).raise_for_status()
    sign_in(page, service, "models")
    page.get_by_role("button", name="Learn from verdicts").first.click()
    expect(page.locator("#outcome")).to_contain_text("Links. Not updated")
    page.locator("#outcome a").first.click()
    expect(page.locator("#stored article")).to_contain_text("judged it harmless")
