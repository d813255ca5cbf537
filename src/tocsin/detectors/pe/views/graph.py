"""A call graph as the set of its neighbourhoods, whose overlap is the Weisfeiler-Lehman similarity of two graphs."""

from collections import Counter

import mmh3

from tocsin.detectors.pe.reading.call_graph import CallGraph, Function, call_graph
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.learn.data.samples import Observation

_APIS_IN_A_LABEL = 12


def _label(function: Function) -> str:
    """Free of addresses and names, which change from build to build."""
    uses = "+".join(sorted(function.apis)[:_APIS_IN_A_LABEL]).replace(" ", "_")
    return uses or f"({1 << function.instructions.bit_length()}_instructions,{len(function.callees)}_callees)"


def neighbourhoods(graph: CallGraph) -> list[str]:
    """Each function alone, each call from or to a user of imports, and each function with all its callees."""
    labels = {start: _label(function) for start, function in graph.items()}
    terms = set(labels.values())
    for start, function in graph.items():
        terms.update(f"{labels[start]}->{labels[to]}" for to in function.callees if function.apis or graph[to].apis)
        if function.callees:
            callees = mmh3.hash(" ".join(sorted(labels[callee] for callee in function.callees)), signed=False)
            terms.add(f"{labels[start]}->callees_{callees:08x}")
    return sorted(terms)


def observe(specimen: Specimen) -> Observation:
    if not (graph := call_graph(specimen.code) if specimen.code else {}):
        return Observation()
    observation = Observation.of_terms(neighbourhoods(graph))
    degrees = [len(function.callees) for function in graph.values()]
    operations = Counter(operation for function in graph.values() for operation in sorted(function.operations))
    observation.measures = {
        "functions": len(graph),
        "calls": sum(degrees),
        "most callees": max(degrees),
        "share of functions without callees": degrees.count(0) / len(graph),
        **{f"share of functions with {name.replace('_', ' ')}": n / len(graph) for name, n in operations.items()},
    }
    return observation
