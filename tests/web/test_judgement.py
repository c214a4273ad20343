"""Which sites and addresses may be fetched. These are pure functions: nothing is looked up or connected to."""

import json
from ipaddress import ip_address

import pytest

from agents.core.errors import InvalidArgument
from agents.formats.claude_settings import read_rules
from agents.permissions.gate import Fetching, Policy, decide
from agents.permissions.hosts import is_public, read_url, site_of
from agents.permissions.proposals import propose
from agents.permissions.reported import Place, operation_of
from agents.permissions.rules import parse_rule
from agents.permissions.web import objection_to


def domains(*hosts):
    return [f"WebFetch(domain:{host})" for host in hosts]


def verdict(url, **policy):
    return decide(Policy(**policy), Fetching(site_of(read_url(url))), str)


def objection(url, address, **policy):
    return objection_to(Policy(**policy), site_of(read_url(url)), ip_address(address))


@pytest.mark.parametrize(
    "host, covered, others",
    [
        ("example.com", ["HTTPS://Example.COM./a", "example.com:8443"], ["a.example.com", "example.com.evil.test"]),
        ("*.example.com", ["a.example.com", "a.b.example.com"], ["example.com", "badexample.com"]),
        ("example.*", ["example.org"], ["example.evil.test", "evil.test/example.org", "evil.test#example.org"]),
        ("example.com:8443", ["example.com:8443/a"], ["example.com"]),
        ("Bücher.example.", ["xn--bcher-kva.example", "bücher.example"], ["bucher.example"]),
        ("8.8.8.8", ["http://134744072", "http://0x8.8.2056", "http://[::ffff:808:808]"], ["8.8.8.9"]),
        ("*", ["example.com", "intranet"], []),
    ],
)
def test_a_rule_covers_every_spelling_of_its_host_and_no_other(host, covered, others):
    for outcome in ("allow", "deny"):
        assert {verdict(url, **{outcome: domains(host)}).outcome for url in covered} == {outcome}
        assert {verdict(url, **{outcome: domains(host)}).outcome for url in others} <= {"ask"}


def test_no_mode_and_no_other_rule_allows_a_fetch():
    widest = {"mode": "sandboxed", "sandboxed": True, "allow_network": True, "allow": ["Bash", "Edit", "Read"]}

    assert verdict("example.com", **widest).outcome == "ask"
    assert verdict("example.com", allow=["WebFetch"], ask=domains("*.com")).outcome == "ask"


@pytest.mark.parametrize(
    "host", ["localhost", "app.localhost", "127.1", "2130706433", "0", "10.0.0.5", "169.254.0.9", "[::1]", "[fd00::1]"]
)
def test_a_host_that_is_plainly_private_needs_a_rule_that_names_it(host):
    url, wide = f"http://{host}:3000", ["WebFetch", *domains("*", "*.localhost", "*.*.*.*", f"{host}:3001")]

    refused = verdict(url, allow=wide, ask=["WebFetch"])

    assert refused.outcome == "deny" and "not a public address" in refused.reason
    assert verdict(url, allow=domains(host)).outcome == verdict(url, allow=domains(f"{host}:3000")).outcome == "allow"
    assert verdict(url, ask=domains(host)).outcome == "ask"
    assert verdict(url, allow=domains(host), deny=["WebFetch"]).outcome == "deny"


def test_which_addresses_are_public():
    public = ["8.8.8.8", "2606:4700::1111", "64:ff9b::808:808", "::ffff:8.8.8.8"]
    private = """0.0.0.0 10.1.1.1 100.64.0.1 127.0.0.2 169.254.0.9 172.16.0.1 192.0.0.192 192.168.0.1 198.18.0.1
        224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fe80::1 fec0::1
        fd00::1 ff02::1"""

    assert [one for one in [*public, *private.split()] if is_public(ip_address(one))] == public


def test_a_name_is_judged_again_by_the_address_that_it_resolves_to():
    by_name = ["WebFetch", *domains("wiki.example", "localhost")]

    assert objection("wiki.example", "8.8.8.8") == objection("localhost", "::1", allow=by_name) == ""
    assert objection("wiki.example", "10.0.0.5", allow=domains("10.0.0.5")) == ""
    assert "WebFetch(domain:10.0.0.5)" in objection("wiki.example", "10.0.0.5", allow=by_name)
    assert "not a public address" in objection("wiki.example", "127.0.0.1", allow=by_name)
    assert "not a public address" in objection("localhost", "10.0.0.5", allow=by_name)
    assert "denies" in objection("wiki.example", "8.8.8.8", allow=by_name, deny=domains("8.8.8.8"))


@pytest.mark.parametrize(
    "url",
    ["file:///etc/hosts", "javascript:a", "http://a.test@b.test", "http://a.test\\.b.test", "/a", "http://a b", "a:0"],
)
def test_what_is_not_a_plain_url_is_refused(url):
    with pytest.raises(InvalidArgument):
        read_url(url)


@pytest.mark.parametrize(
    "pattern", ["example.com", "domain:https://a.test", "domain:a.test/b", "domain:", "domain:a:0"]
)
def test_a_bad_rule_says_how_to_write_it(pattern):
    with pytest.raises(InvalidArgument, match="as in WebFetch"):
        parse_rule(f"WebFetch({pattern})")


@pytest.mark.parametrize("url, host", [("https://A.example/b?c", "a.example"), ("http://[::1]:81", "[::1]:81")])
def test_always_allow_proposes_the_one_site_also_for_another_program(url, host):
    operation = operation_of("WebFetch", {"url": url, "prompt": "Sum it up"}, Place("", ""))

    rules = propose(operation, decide(Policy(), operation, str))

    assert rules == domains(host) and decide(Policy(allow=rules), operation, str).outcome == "allow"


def test_claude_codes_rules_are_imported():
    lists = {"allow": ["WebFetch", *domains("*.python.org")], "deny": domains("evil.test")}

    imported = read_rules(json.dumps({"permissions": lists}).encode(), parse_rule)

    assert (imported.allow, imported.deny, imported.skipped) == (lists["allow"], lists["deny"], [])
