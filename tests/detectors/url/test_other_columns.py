"""Links that stand in a table beside its column of links."""

import polars as pl

import tocsin

LURE = "https://paypal.com.account-verify.secure-login.example/signin/update.php"
TABLE = f"""url,host,comment
https://www.example.org/a,www.example.org,https://www.example.org/a
https://www.example.org/b,www.example.org,"Leads to {LURE}, says the proxy"
"""


def test_they_are_judged_and_a_repeat_of_the_rows_own_is_not():
    report = tocsin.scan(tocsin.Source("links.csv", TABLE.encode()))
    assert [finding.subject for finding in report.findings] == [LURE]
    assert (report.coverage[0].status, report.coverage[0].read) == ("assessed", 3)


def test_features_keep_one_row_for_each_row(cli, tmp_path):
    (tmp_path / "links.csv").write_text(TABLE)
    assert cli("features", tmp_path / "links.csv", "-o", tmp_path / "rows.parquet").status == 0
    assert pl.read_parquet(tmp_path / "rows.parquet")["subject"].str.tail(1).to_list() == ["a", "b"]
