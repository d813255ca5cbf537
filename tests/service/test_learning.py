"""Learning from verdicts, on made-up links and on copies of an ordinary program."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import tocsin
from tocsin.models import modelfile
from tocsin.training import TrainOptions, train

WORDS = "garden river maple stone bakery school museum harbour bicycle library orchard meadow lantern timber".split()  # noqa: SIM905


def ordinary(count, seed):
    chance = random.Random(seed)
    return [f"https://{''.join(chance.sample(WORDS, 3))}.{chance.choice(['example', 'test'])}/" for _ in range(count)]


@cache
def doubtful_site():
    """One that the shipped model lets pass without being sure of it."""
    sites = [
        f"https://{word}-{other}.example/{folder}"
        for word in WORDS
        for other in ("app", "id")
        for folder in ("s", "doc")
    ]
    findings = tocsin.scan(*(f"{site}/river7" for site in sites), all=True).findings
    return min(findings, key=lambda finding: abs(finding.score - 0.5)).subject.rpartition("/")[0]


def campaign(count, seed):
    """Pages on one site that only the analysts know to be abused."""
    chance = random.Random(seed)
    return [f"{doubtful_site()}/{chance.choice(WORDS)}{chance.randrange(1000)}" for _ in range(count)]


def judge(service, links, malicious):
    body = {"links": [{"url": url, "malicious": malicious} for url in links]}
    service.client.post("/v1/verdicts", json=body).raise_for_status()


def flagged_share(service, links):
    return np.mean([finding["verdict"] != "unflagged" for finding in service.check(*links)])


def update(service, kind="url"):
    return service.client.post(f"/v1/models/{kind}/update").raise_for_status().json()


@pytest.mark.slow
def test_verdicts_teach_the_model_and_the_update_can_be_undone(start, cli):
    service, fresh = start("--rate-limit", 100_000), campaign(100, seed=2)
    assert "too few" in update(service)["detail"]
    service.check(*ordinary(400, seed=0))
    judge(service, campaign(90, seed=1), True)
    judge(service, ordinary(60, seed=1), False)

    with ThreadPoolExecutor(1) as pool:
        arguments = "url", "--server", service.url
        updating = pool.submit(cli, "models", "update", *arguments, env={"TOCSIN_TOKEN": "test-token"})
        while not updating.done():
            assert service.check(ordinary(1, seed=3)[0])
    assert updating.result().stdout.startswith("Updated")
    assert flagged_share(service, fresh) > 0.9
    assert flagged_share(service, ordinary(200, seed=4)) < 0.02

    assert all(
        each["false_alarms"]["rate"] <= 0.004 for each in service.check(*fresh) if each["verdict"] != "unflagged"
    )

    status = service.client.get("/v1/models").json()[0]
    [same] = tocsin.scan(fresh[0], model=status["file"], all=True).findings
    assert service.check(fresh[0])[0]["score"] == pytest.approx(same.score, abs=1e-12)

    learned = modelfile.load(Path(status["file"]))
    for verdict, budget in (("suspicious", 0.004), ("malicious", 0.0005)):
        assert budget / 2 < learned.calibration.rate(learned.manifest.thresholds[verdict]) <= budget
    assert same.false_alarms.rate == learned.calibration.rate(same.score)

    service.process.kill()
    restarted = start(state=service.state)
    assert flagged_share(restarted, fresh) > 0.9
    assert restarted.client.post("/v1/models/url/rollback").json()["changed"]
    assert flagged_share(restarted, fresh) < 0.3


@pytest.mark.parametrize("mistake", ["ordinary links as phishing", "phishing as ordinary"])
def test_wrong_verdicts_are_not_promoted(start, lure, mistake):
    service = start()
    service.check(*ordinary(400, seed=0))
    if mistake == "phishing as ordinary":
        judge(
            service,
            [lure.replace("secure-login", f"secure-{word}{number}") for word in WORDS for number in range(10)],
            False,
        )
    else:
        judge(service, ordinary(150, seed=1), True)
    outcome, status = update(service), service.client.get("/v1/models").json()[0]
    assert outcome["changed"] is False
    assert status["name"] in outcome["detail"]
    assert f"{len(outcome['doubted'])} of the {status['verdicts']} " in outcome["detail"]
    assert "Check them" in outcome["detail"]


def test_drift_shows_when_scores_rise(service, lure):
    assert service.client.get("/v1/models").json()[0]["drift"]["state"] == "unknown"
    service.check(*(f"{lure}?{number}" for number in range(300)))
    assert service.client.get("/v1/models").json()[0]["drift"]["state"] == "higher"


def variants(program, fill, count, seed):
    """The program with harmless bytes appended, which make three families of copies."""
    chance, content = random.Random(seed), program.read_bytes()
    # Another section name makes each another build, so that training can hold some back.
    renamed = (content.replace(b".reloc", b".%05d" % chance.randrange(10**5), 1) for _ in range(count))
    return [each + bytes(chance.choices(fill, k=chance.randint(20_000, 30_000))) for each in renamed]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["logistic", "mlp"])
def test_a_program_model_is_corrected_and_a_network_fine_tuned(start, program, tmp_path, method):
    if method == "mlp":
        pytest.importorskip("torch", reason="needs the neural extra")
    usual, known, new = b"abcdefgh ", bytes(range(256)), b"abcdefgh \x90\x91\xf0"
    for label, fill in (("benign", usual), ("malicious", known)):
        (tmp_path / "set" / label).mkdir(parents=True)
        for number, content in enumerate(variants(program, fill, 40, seed=0)):
            (tmp_path / "set" / label / f"{number}.exe").write_bytes(content)
    train("pe", [str(tmp_path / "set")], tmp_path / "model", TrainOptions(method=method, features="compact", folds=1))
    service = start("--model", tmp_path / "model", "--workers", 1)

    def scan(fill, count, seed):
        files = [("file", (f"{number}.exe", each)) for number, each in enumerate(variants(program, fill, count, seed))]
        return service.client.post("/v1/scan", files=files).json()["findings"]

    def flagged(fill):
        return np.mean([finding["verdict"] != "unflagged" for finding in scan(fill, 10, seed=9)])

    scan(usual, 70, seed=1)
    reviewed = scan(new, 45, seed=2)
    was_flagged = np.mean([finding["verdict"] != "unflagged" for finding in reviewed]) > 0.5
    truths = {True: scan(known, 50, seed=3), False: scan(usual, 50, seed=4)}
    truths[not was_flagged] += reviewed
    for malicious, findings in truths.items():
        for finding in findings:
            right = (finding["verdict"] != "unflagged") == malicious
            service.client.put(f"/v1/findings/{finding['id']}/verdict", json={"right": right}).raise_for_status()
    outcome = update(service, "pe")
    assert outcome["changed"], outcome
    assert [flagged(fill) > 0.5 for fill in (usual, known, new)] == [False, True, not was_flagged]
    assert [finding["false_alarms"] for finding in scan(known, 2, seed=9)] == [None, None]
