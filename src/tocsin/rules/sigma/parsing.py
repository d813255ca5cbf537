"""From Sigma's YAML to compiled rules. pySigma parses; it is slow to load, so scans use the cache instead."""

import math
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import re2
import yaml
from sigma import conditions, correlations, types
from sigma.collection import SigmaCollection
from sigma.filters import SigmaFilter
from sigma.rule import SigmaRule

from tocsin.rules.points import BY_LEVEL
from tocsin.rules.sigma import compiled as to
from tocsin.rules.sigma.compiled import END, START, Bundle, Condition, Failure, field_key
from tocsin.rules.sigma.windows import is_foreign, is_known

Variables = Mapping[str, list[str]]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLACEHOLDER = re.compile(r"%(\w+)%")
_TECHNIQUE = re.compile(r"t\d{4}(\.\d{3})?")
_OPERATORS = {"LT": "lt", "LTE": "le", "GT": "gt", "GTE": "ge", "EQ": "eq", "NEQ": "ne"}
_MANY = types.SpecialChars.WILDCARD_MULTI
_WILDCARDS = {_MANY: ".*", types.SpecialChars.WILDCARD_SINGLE: "."}
_FLAGS = {"IGNORECASE": "(?i)", "MULTILINE": "(?m)", "DOTALL": "(?s)"}


def _filled(value: str, variables: Variables, is_regex: bool) -> list[str]:
    """A value for each value of its placeholders. In a regular expression they are alternatives instead."""
    choices = [[piece] for piece in _PLACEHOLDER.split(value)]
    for at in range(1, len(choices), 2):
        (name,) = choices[at]
        if name not in variables:
            raise ValueError(f"no `vars` give the placeholder %{name}% a value")
        inner = [each for given in variables[name] for each in _filled(given, variables, is_regex)]
        choices[at] = [f"(?:{'|'.join(inner)})"] if is_regex else inner
    return list(map("".join, product(*choices)))


def _expanded(detection: Any, variables: Variables, depth: int = 0) -> Any:
    if isinstance(detection, list) and depth < 3:
        return [_expanded(item, variables, depth + 1) for item in detection]
    if not isinstance(detection, dict) or depth > 2:
        return detection
    result = {}
    for key, value in detection.items():
        field, *modifiers = str(key).split("|")
        if "expand" in modifiers:
            modifiers.remove("expand")
            given = value if isinstance(value, list) else [value]
            filled = [each for item in given for each in _filled(str(item), variables, "re" in modifiers)]
            result["|".join((field, *modifiers))] = filled
        else:
            result[key] = _expanded(value, variables, depth + 1)
    return result


def _text_test(field: str, text: types.SigmaString) -> Condition:
    parts: list[Any] = [_MANY, *text.s, _MANY] if field == to.ANY_FIELD else list(text.s)
    start, end = parts[:1] != [_MANY], parts[-1:] != [_MANY]
    while parts[:1] == [_MANY]:
        del parts[0]
    while parts[-1:] == [_MANY]:
        del parts[-1]
    if not parts and not start:
        return to.Exists(field)
    is_cased = isinstance(text, types.SigmaCasedString)
    if not is_cased and all(isinstance(part, str) for part in parts):
        return to.Literals(field, [START * start + "".join(parts).lower() + END * end])
    body = "".join(re2.escape(part) if isinstance(part, str) else _WILDCARDS[part] for part in parts)
    return to.Pattern(field, f"(?s{'' if is_cased else 'i'}){'^' * start}{body}{'$' * end}")


def _test(field: str, value: Any) -> Condition:
    match value:
        case types.SigmaExpansion():
            return _any_of([_test(field, each) for each in value.values])
        case types.SigmaString():
            return _text_test(field, value)
        case types.SigmaTimestampPart():
            return to.Comparison(field, "eq", value.number, value.timestamp_part.name.lower())
        case types.SigmaNumber() if field != to.ANY_FIELD and isinstance(value.number, int):
            return to.Literals(field, [f"{START}{value.number}{END}", f"{START}{value.number:#x}{END}"])
        case types.SigmaNumber() | types.SigmaBool():
            return _text_test(field, types.SigmaString(str(value.to_plain())))
        case types.SigmaNull():
            return to.Not(to.Exists(field))
        case types.SigmaExists():
            return to.Exists(field) if value.exists else to.Not(to.Exists(field))
        case types.SigmaRegularExpression():
            return to.Pattern(field, "".join(sorted(_FLAGS[flag.name] for flag in value.flags)) + str(value.regexp))
        case types.SigmaCIDRExpression():
            return to.Networks(field, [str(value.network)])
        case types.SigmaCompareExpression():
            part = value.number.timestamp_part.name if isinstance(value.number, types.SigmaTimestampPart) else ""
            return to.Comparison(field, _OPERATORS[value.op.name], value.number.number, part.lower())
        case types.SigmaFieldReference():
            both = value.starts_with and value.ends_with
            return to.Reference(field, field_key(value.field), both or value.ends_with, both or value.starts_with)
    raise ValueError(f"values of the type {type(value).__name__} are not supported")


def _any_of(parts: list[Condition]) -> Condition:
    """All the literals or networks for one field become one test."""
    merged: list[Condition] = []
    for part in parts:
        last = merged[-1] if merged else None
        if isinstance(part, to.Literals) and isinstance(last, to.Literals) and part.field == last.field:
            last.needles += part.needles
        elif isinstance(part, to.Networks) and isinstance(last, to.Networks) and part.field == last.field:
            last.networks += part.networks
        else:
            merged.append(part)
    return merged[0] if len(merged) == 1 else to.AnyOf(merged)


def _condition(node: Any) -> Condition:
    match node:
        case conditions.ConditionAND() | correlations.CorrelationConditionAND():
            return to.AllOf(list(map(_condition, node.args)))
        case conditions.ConditionOR() | correlations.CorrelationConditionOR():
            return _any_of(list(map(_condition, node.args)))
        case conditions.ConditionNOT() | correlations.CorrelationConditionNOT():
            return to.Not(_condition(node.args[0]))
        case conditions.ConditionFieldEqualsValueExpression():
            return _test(field_key(node.field), node.value)
        case conditions.ConditionValueExpression():
            return _test(to.ANY_FIELD, node.value)
        case correlations.SigmaRuleReference():
            return to.Exists(node.reference)
    raise ValueError("its condition selects nothing")


def _detected(detections: Any) -> Condition:
    return _any_of([_condition(each.parsed) for each in detections.parsed_condition])


def _about(rule: Any) -> to.About:
    points = float(rule.custom_attributes.get("points", BY_LEVEL[str(rule.level or "medium")]))
    if not 0 <= points < math.inf:
        raise ValueError("its points must be 0 or more")
    attack = [tag.name.upper() for tag in rule.tags if tag.namespace == "attack" and _TECHNIQUE.fullmatch(tag.name)]
    identity = str(rule.id or rule.name or rule.title)
    return to.About(rule.title, identity, rule.name or "", rule.author or "", points, attack)


def _correlation(rule: Any) -> to.Correlation:
    given, kind = rule.condition, rule.type.name.lower()
    fields, percentile = list[str](), 50
    if isinstance(given, correlations.SigmaExtendedCorrelationCondition):
        condition = _condition(given.parsed)
        names = [each.reference for each in rule.rules] if rule.rules else given.get_referenced_rules()
    else:
        condition = to.Comparison("", _OPERATORS[given.op.name], given.count)
        names = [each.reference for each in rule.rules]
        fields = [given.fieldref] if isinstance(given.fieldref, str) else given.fieldref or []
        percentile = 50 if given.percentile is None else given.percentile
    aliases = {
        name: {reference.reference: field for reference, field in alias.mapping.items()}
        for name, alias in rule.aliases.aliases.items()
    }
    group_by, seconds = rule.group_by or [], rule.timespan.seconds
    return to.Correlation(_about(rule), kind, list(names), group_by, aliases, seconds, condition, fields, percentile)


def _add(bundle: Bundle, rule: Any, building_blocks: set[str]) -> None:
    if rule.errors:
        raise rule.errors[0]
    if not isinstance(rule, SigmaRule | SigmaFilter):
        bundle.correlations.append(_correlation(rule))
        building_blocks.update(() if rule.generate else bundle.correlations[-1].rules)
        return
    category, service = (rule.logsource.category or "").lower(), (rule.logsource.service or "").lower()
    if is_foreign((rule.logsource.product or "").lower(), category, service):
        bundle.foreign += 1
    elif not is_known(category, service):
        raise ValueError(f"no event log is known for its source, {category or service}")
    elif isinstance(rule, SigmaFilter):
        names = [] if isinstance(rule.filter.rules, str) else [each.reference for each in rule.filter.rules]
        bundle.filters.append(to.Filter(names, category, service, _detected(rule.filter)))
    else:
        bundle.detections.append(to.Detection(_about(rule), category, service, _detected(rule.detection)))


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:200] or type(error).__name__


def _rules_in(name: str, documents: list[Any], variables: Variables, bundle: Bundle) -> Iterator[Any]:
    # Documents with an `action` build on each other. The others are parsed apart, so that a fault loses one rule.
    for group in [documents] if any("action" in each for each in documents) else ([each] for each in documents):
        try:
            for each in group:
                for part in each.keys() & {"detection", "filter"}:
                    each[part] = _expanded(each[part], variables)
            found = SigmaCollection.from_dicts(group, True, collect_filters=True, resolve_references=False)
            yield from (*found.rules, *found.filters)
        except Exception as error:  # pySigma raises whatever an odd document leads it to.
            bundle.failures.append(Failure(str(group[0].get("title", name)), _cause(error), name))


def parse(files: Mapping[str, bytes]) -> Bundle:
    """`files` are by name. A document with `vars`, as pySigma's pipelines have, gives placeholders their values."""
    bundle, loaded = Bundle(), {}
    variables: dict[str, list[str]] = {}
    for name, content in files.items():
        try:
            documents = [each for each in yaml.load_all(content, _LOADER) if each is not None]
            if not documents or not all(isinstance(each, dict) for each in documents):
                raise ValueError("it holds no Sigma rule")
            for key, values in (item for each in documents for item in each.get("vars", {}).items()):
                variables[key] = list(map(str, values if isinstance(values, list) else [values]))
            loaded[name] = [each for each in documents if "vars" not in each]
        except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
            bundle.failures.append(Failure(name, _cause(error)))
    building_blocks: set[str] = set()
    has_own_points: set[str | None] = set()
    for name, documents in loaded.items():
        has_own_points.update(each.get("title") for each in documents if "points" in each)
        for rule in _rules_in(name, documents, variables, bundle):
            try:
                _add(bundle, rule, building_blocks)
            except Exception as error:  # As above.
                bundle.failures.append(Failure(str(rule.title or name), _cause(error), name))
    # In Sigma, a rule that feeds a correlation reports nothing itself.
    for about in (*(each.about for each in bundle.detections), *(each.about for each in bundle.correlations)):
        if about.title not in has_own_points and not building_blocks.isdisjoint((about.id, about.name)):
            about.points = 0
    return bundle
