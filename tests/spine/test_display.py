import csv
import io
import json

from bs4 import BeautifulSoup
from django.template import Context, Template
from django.urls import resolve, reverse

from annotation.core.bootstrap import Figure
from annotation.display.charts import chart_json, interval_chart
from annotation.display.tables import Cell, Table
from annotation.templatetags.display import web_url

TABLE = Table(
    "Scores & more",
    ["Run", "F1", "Posts"],
    [
        ["=cmd|50%_x", Figure(0.12345, 80, (0.1, 0.2)), Cell(1200, "/posts")],
        ["other", Figure.undefined("No posts."), None],
    ],
)


def test_csv_keeps_full_figures_and_no_formula():
    header, first, second = csv.reader(io.StringIO(TABLE.as_csv()))
    assert header == ["Run", "F1", "F1 low", "F1 high", "F1 n", "Posts"]
    assert first[1:] == ["0.12345", "0.1", "0.2", "80", "1200"] and not first[0].startswith("=")
    assert second == ["other", "", "", "", "0", ""]


def test_latex_escapes_text_and_says_why_a_figure_is_missing():
    latex = TABLE.as_latex()
    assert r"=cmd\textbar{}50\%\_x & 0.12 (0.10 to 0.20) & 1,200 \\" in latex
    assert r"\caption{Scores \& more." in latex and r"\textsuperscript{a}No posts." in latex
    assert r"other & undefined\textsuperscript{a} &" in latex


def test_a_reason_marks_the_cells_that_it_is_about():
    page = BeautifulSoup(Template("{% table source %}").render(Context({"source": TABLE})), "lxml")
    assert [cell.text for cell in page.select("td:has(sup)")] == ["undefineda"]
    assert page.select_one(".footnote").text == "a No posts."


def test_chart_labels_stay_text():
    chart = json.loads(chart_json(interval_chart({'<a href="//x">y</a>': Figure(0.5, 9)}, x_title="<b>")))
    assert chart["data"][0]["y"] == ['&lt;a href="//x"&gt;y&lt;/a&gt;']
    assert chart["layout"]["xaxis"]["title"]["text"] == "&lt;b&gt;"


def test_only_web_addresses_become_links():
    addresses = ["https://forum.example/t/1", " javascript:alert(1)", "data:text/html,x", "http://["]
    assert [web_url(address) for address in addresses] == ["https://forum.example/t/1", "", "", ""]


def test_a_tab_is_current_on_its_own_page_and_on_the_one_below_it(rf):
    request = rf.get("/")
    request.resolver_match = resolve(reverse("case", args=[1, 2]))
    tabs = Template('{% tab "Log" "moderation_log" 1 query="a=1" %}{% tab "Cases" "cases" 1 also="case" %}')
    log, cases = BeautifulSoup(tabs.render(Context({"request": request})), "lxml").select("a")
    assert log.attrs == {"href": reverse("moderation_log", args=[1]) + "?a=1"}
    assert cases["aria-current"] == "page"
