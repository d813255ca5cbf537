"""Verdicts are kept, take effect, and are never replaced unseen."""

from concurrent.futures import ThreadPoolExecutor

import pytest

MAILED = "https://files.example.net/sync"


def put(service, finding, **body):
    return service.client.put(f"/v1/findings/{finding['id']}/verdict", json=body)


def judge_link(service, url, malicious):
    body = {"links": [{"url": url, "malicious": malicious}]}
    return {"id": service.client.post("/v1/verdicts", json=body).raise_for_status().json()["ids"][0]}


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_two_reviewers_get_different_cards_and_neither_erases_the_other(start, lure, request, database):
    service = start("--database", request.getfixturevalue(database)) if database == "postgresql" else start()
    found = service.check(*(f"{lure}?{number}" for number in range(6)))

    def deal(desk):
        return [
            each["finding"]["id"] for each in service.client.post(f"/v1/desks/{desk}/next", json={}).json()["items"]
        ]

    with ThreadPoolExecutor(7) as pool:
        hands = [id for hand in pool.map(deal, range(7)) for id in hand]
        assert sorted(hands) == sorted(each["id"] for each in found)
        for finding in found:
            writes = {
                name: pool.submit(put, service, finding, right=name == "Ada", by=name, revision=0)
                for name in ("Ada", "Bo")
            }
            winner, loser = sorted(writes, key=lambda name: writes[name].result().status_code)
            assert (writes[loser].result().status_code, winner in writes[loser].result().text) == (409, True)
    assert put(service, finding, right=None, by=loser).status_code == 409
    put(service, finding, right=loser == "Ada", by=loser, revision=1).raise_for_status()
    assert put(service, finding, right=None, by=winner, revision=1).status_code == 409
    stored = service.client.get(f"/v1/findings/{finding['id']}").json()
    assert ([each["by"] for each in stored["history"]], stored["malicious"]) == ([winner, loser], loser == "Ada")


def test_a_verdict_takes_effect_for_browsers_outlasts_a_restart_and_can_be_taken_back(start, lure):
    first, missed = start(), "https://birdwatching-club.example/walks"
    judged = judge_link(first, lure, False), judge_link(first, missed, True)
    first.process.kill()
    service = start(state=first.state)
    token = service.client.get("/v1/pairing").json()["token"]

    def verdicts():
        return [(each["subject"], each["verdict"]) for each in service.check(lure, missed, token=token)]

    assert verdicts() == [(missed, "malicious"), (lure, "unflagged")]
    for finding in judged:
        put(service, finding, right=None).raise_for_status()
    assert verdicts() == [(lure, "malicious"), (missed, "unflagged")]


def test_a_pasted_link_and_a_mail_share_a_history_but_not_a_finding(start, examples):
    service, mail = start(), (examples / "invoice.eml").read_bytes()

    def scanned():
        return {each["kind"]: each for each in service.upload("invoice.eml", mail).json()["findings"]}

    link, pasted = scanned()["url"], judge_link(service, MAILED, False)
    assert service.client.get(f"/v1/findings/{link['id']}").json()["finding"] == link
    assert (scanned()["url"]["verdict"], "harmless" in scanned()["url"]["reasons"][0]["text"]) == ("suspicious", True)
    put(service, pasted, malicious=None).raise_for_status()
    put(service, link, right=True, by="Ada").raise_for_status()
    assert [each["verdict"] for each in (*service.check(MAILED), *scanned().values())] == ["malicious"] * 3
    unseen = service.client.post("/v1/verdicts", json={"links": [{"url": MAILED, "malicious": False}]})
    assert unseen.status_code == 409


def test_a_report_on_a_judged_link_is_queued_and_the_verdict_stands_meanwhile(service, lure):
    finding = judge_link(service, lure, False)
    service.client.post("/v1/reports", json={"url": lure, "malicious": True}).raise_for_status()
    [item] = service.stored(review="open", order="uncertain")["items"]
    assert (item["reported"], item["malicious"], service.check(lure)[0]["verdict"]) == (True, False, "unflagged")
    put(service, finding, malicious=True, revision=1).raise_for_status()
    assert service.stored(review="open")["total"] == 0
