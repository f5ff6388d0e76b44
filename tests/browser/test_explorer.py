"""The explorer's page, in headless Chromium. MAYCRAWL_BIN names the command."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

FILE = "User-agent: *\nDisallow: /cart\nDisalow: /tmp\n# <script>window.ran = 1</script>\n<img src=x onerror='window.ran = 1'>: a\n"


@pytest.fixture
def explore(browser, tmp_path):
    """Starts the command on a file with this body, and opens its page."""
    faults = []

    def start(body, *options, **browser_options):
        path = tmp_path / "robots.txt"
        path.write_bytes(body)
        command = [os.environ["MAYCRAWL_BIN"], "explore", path, *options]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        url, page = server.stdout.readline().strip(), browser.new_page(**browser_options)
        stack.callback(page.close)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: url in request.url or faults.append(request))
        page.goto(url)
        expect(page.locator("#status")).not_to_be_empty()
        return SimpleNamespace(page=page, path=path, server=server)

    with contextlib.ExitStack() as stack:
        yield start
    assert faults == []


@pytest.fixture
def page(explore):
    explorer = explore(FILE.encode())
    yield explorer.page
    assert explorer.path.read_text() == FILE


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return Path(download.value.path()).read_bytes()


def test_markup_in_the_file_shows_as_text(page):
    page.fill("#urls", "/<script>window.ran=1</script>")
    expect(page.locator("#text")).to_have_value(FILE)
    expect(page.locator("#problems")).to_contain_text("<img src=x onerror")
    expect(page.locator("#tests")).to_contain_text("<script>")
    assert page.evaluate("window.ran") is None


def test_labels_verdicts_and_the_winning_line_follow_the_typing(page):
    expect(page.locator(".row .label")).to_have_text(["rfc9309"] * 3 + ["comment", "unknown"])
    page.fill("#urls", "/tmp/a")
    verdicts = page.locator("#tests button")
    expect(verdicts).to_have_text(
        [
            "disallowedline 3",
            "allowedno rule",
            "allowedno rule",
            "undecidedsee why",
            "disallowedline 3",
        ]
    )
    page.focus("#text")
    page.keyboard.press("Control+End")
    page.keyboard.type("Allow: /tmp/a")
    expect(verdicts).to_have_text(["allowedline 6"] * 5)
    expect(page.locator(".row.wins .number")).to_have_text("6")


def test_it_says_which_name_of_a_header_was_used(page):
    page.fill("#text", "User-agent: Acme\nDisallow: /")
    page.fill("#agent", "Acme Crawler/1.0")
    expect(page.locator("#reason")).to_contain_text("The rules for Acme apply")


def test_the_keyboard_leads_from_a_problem_to_its_line_and_applies_fixes(page):
    expect(page.locator("#problems button").first).to_contain_text("accepted-typo")
    page.locator("#tests button").last.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    selected = (
        "(e) => e === document.activeElement && e.value.slice(e.selectionStart, e.selectionEnd)"
    )
    assert page.locator("#text").evaluate(selected) == "Disalow: /tmp"
    for key in ["Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#text")).to_have_value(FILE.replace("Disalow", "Disallow"))


def test_a_long_file_is_labelled_at_its_end(page):
    text = "User-agent: *\n" + "".join(f"Disallow: /{n}/\n" for n in range(2000)) + "oops"
    page.locator("#text").evaluate(
        "(e, text) => { e.value = text; e.dispatchEvent(new Event('input')) }", text
    )
    page.locator("#problems button", has_text="invalid-line").click()
    expect(page.locator(".row").last).to_contain_text("2002invalid")


def test_it_follows_light_and_dark(page):
    colours = set()
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2


def test_a_fix_shows_its_change_keeps_the_caret_and_can_be_undone(page):
    pasted = "User-agent: *\nDisalow: /é\nSitemap:\nAllow: /b\n"
    page.focus("#text")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(pasted)
    expect(page.locator("#fixes del")).to_have_text(["Disalow", "Sitemap:"])
    expect(page.locator("#fixes ins").first).to_have_text("Disallow")
    page.keyboard.press("ArrowLeft")
    page.click("#fix")
    fixed = "User-agent: *\nDisallow: /é\nAllow: /b\n"
    expect(page.locator("#text")).to_have_value(fixed)
    assert (
        page.locator("#text").evaluate("(e) => [e.selectionStart, e.selectionEnd]")
        == [len(fixed) - 1] * 2
    )
    page.keyboard.press("Control+z")
    expect(page.locator("#text")).to_have_value(pasted)
    page.keyboard.press("Control+Shift+z")
    expect(page.locator("#text")).to_have_value(fixed)


def test_a_reload_reads_the_file_afresh_and_keeps_the_urls(explore):
    explorer = explore(b"User-agent: *\nDisallow: /a\n")
    explorer.page.fill("#urls", "/typed")
    explorer.path.write_text("User-agent: *\nDisallow: /typed\n")
    explorer.page.reload()
    expect(explorer.page.locator("#tests button").first).to_have_text("disallowedline 2")
    explorer.path.unlink()
    explorer.page.reload()
    expect(explorer.page.locator("#trouble")).to_contain_text("could not be loaded")


def test_copy_keeps_line_ends_and_reports_a_refusal(explore):
    body = "User-agent: *\r\nDisallow: /a\r\n"
    page = explore(body.encode(), permissions=["clipboard-read", "clipboard-write"]).page
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == body
    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(new Error()) }")
    page.click("#copy")
    expect(page.locator("#notice")).to_contain_text("refused the clipboard")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"User-agent: *\r\nDisallow: /a\r\n", "Valid"),
        (b"User-agent: *\r\nDisallow: /a\n\rDisallow: /b\r\n\n# \xef\x9e\x80", "Valid"),
        ("User-agent: *\nDisallow: /корзина\n".encode("cp1251"), "Has errors"),
        ("User-agent: *\r\nDisallow: /a\r\n".encode("utf-16"), "Has errors"),
        (b"\xef\xbb\xbfUser-agent: *\n", "Has warnings"),
        (b"User-agent: *\n" + (b"#" * 999 + b"\n") * 600, "Has errors"),
    ],
    ids=["crlf", "mixed", "cp1251", "utf-16", "bom", "oversized"],
)
def test_what_comes_out_is_what_went_in(explore, body, status):
    page = explore(body).page
    expect(page.locator("#status")).to_have_text(status)
    assert downloaded(page) == body
    page.focus("#text")
    page.keyboard.press("Control+End")
    page.keyboard.type("#")
    assert downloaded(page) == body + b"#"


def test_new_lines_end_as_the_others_do(explore):
    page = explore(b"User-agent: *\r\nDisalow: /\xea\r\n").page
    page.click("#fix")
    page.keyboard.press("Control+End")
    page.keyboard.type("Allow: /b\n")
    assert downloaded(page) == b"User-agent: *\r\nDisallow: /\xea\r\nAllow: /b\r\n"
    page.click("#copy")
    expect(page.locator("#notice")).to_contain_text("Use Download")


@pytest.mark.parametrize(
    ("options", "verdict"),
    [([], "allowedno rule"), (["--size-limit", "700000"], "disallowedline 602")],
)
def test_the_size_limit_applies_as_for_check(explore, options, verdict):
    page = explore(
        b"User-agent: *\n" + (b"#" * 999 + b"\n") * 600 + b"Disallow: /a\n", *options
    ).page
    page.fill("#urls", "/a")
    expect(page.locator("#tests button").first).to_have_text(verdict)


def test_results_dim_while_the_server_is_suspended_and_recover(explore):
    explorer = explore(b"User-agent: *\n")
    page = explorer.page
    explorer.server.send_signal(signal.SIGSTOP)
    page.fill("#text", "User-agent: *\nDisallow: /")
    expect(page.locator("#tests")).to_have_css("opacity", "0.35")
    expect(page.locator("#status")).to_have_text("Out of date", timeout=15_000)
    assert downloaded(page) == b"User-agent: *\nDisallow: /"
    explorer.server.send_signal(signal.SIGCONT)
    expect(page.locator("#status")).to_have_text("Has errors", timeout=15_000)
    expect(page.locator("#tests")).to_have_css("opacity", "1")


@pytest.mark.parametrize("width", [375, 1024, 1280])
def test_paths_and_verdicts_fit(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.fill("#urls", "https://example.com/cart/items/12345?colour=green")
    expect(page.locator("#tests tbody th")).to_have_text(["/cart/items/12345?colour=green"])
    overflowing = """[...document.querySelectorAll("html, #side, #tests tbody th, #tests button")]
        .filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName)"""
    assert page.evaluate(overflowing) == []
    assert page.locator("#text").bounding_box()["width"] > 250


@pytest.mark.parametrize("zoom", [0.9, 1.1])
@pytest.mark.parametrize("lines", [300, 5000])
def test_labels_stay_on_their_lines_when_zoomed(explore, zoom, lines):
    page = explore(b"#\n" * (lines - 1) + b"oops").page
    drift = """async (zoom) => {
        document.documentElement.style.zoom = zoom;
        const text = document.getElementById("text");
        text.scrollTop = text.scrollHeight;
        await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
        const row = document.querySelector(".row:last-child").getBoundingClientRect();
        return (text.getBoundingClientRect().bottom - row.bottom) / zoom - 12;
    }"""
    assert abs(page.evaluate(drift, zoom)) < 2
    expect(page.locator(".row").last).to_have_text(f"{lines}invalid")
    expect(page.locator("#legend")).to_contain_text("invalid")


def test_the_changes_follow_the_typing(explore):
    page = explore(b"User-agent: *\nDisallow: /*?sort=\n").page
    expect(page.locator("#changes")).to_contain_text("None")
    page.focus("#text")
    page.keyboard.press("Control+End")
    page.keyboard.type("Allow: /products/\nCrawl-delay: 2")
    expect(page.locator("#changes code")).to_have_text(["/products/x?sort=", "not stated → 2"])


def test_mixed_line_ends_survive_an_edit_a_fix_and_its_undo(explore):
    body = b"User-agent: *\r\n\nDisalow: /<a>\r\n\r\nDisallow: /b\nDisallow: /b\n"
    page = explore(body).page
    page.click("#fix")
    assert downloaded(page) == b"User-agent: *\r\n\nDisallow: /<a>\r\n\r\nDisallow: /b\n"
    page.focus("#text")
    for key in ["Control+z", "Control+Home", "Enter"]:
        page.keyboard.press(key)
    assert downloaded(page) == b"\r\n" + body


def test_fixes_far_apart_are_applied_in_one_step(explore):
    middle = b"".join(b"Disallow: /%d/\n" % n for n in range(5000))
    page = explore(b"Useragent: *\n" + middle + b"Disalow: /z\n").page
    page.click("#fix")
    assert downloaded(page) == b"User-agent: *\n" + middle + b"Disallow: /z\n"
