"""Model files, choosing among them, calibration and thresholds. Needs only NumPy."""
