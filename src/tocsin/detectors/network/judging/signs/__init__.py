"""Each module finds one family of behaviour, with `find(scene) -> signs`.

A sign's evidence is in points. One point is meant as a doubling of the odds, so counts enter by their logarithm and
independent observations add. What a total is worth is measured, in `thresholds.py`.
"""
