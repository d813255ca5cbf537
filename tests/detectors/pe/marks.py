import pytest

# For a test that uses `programs` or `corpus` but does not hold for the built ones.
on_real_programs = pytest.mark.parametrize("programs", ["benign"], indirect=True, scope="session")
