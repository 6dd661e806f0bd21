"""`import evomlp` is light, and the rest loads on first use."""

import subprocess
import sys


def modules_after(statements):
    program = f"import sys; {statements}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_importing_evomlp_loads_no_process_pool_database_or_plugin():
    loaded = modules_after("import evomlp")
    heavy = {"sqlite3", "loky", "concurrent.futures.process", "multiprocessing", "hypothesis"}
    assert loaded & {*heavy, "evomlp.study", "evomlp.testing", "evomlp_training"} == set()


def test_minimize_needs_no_study():
    loaded = modules_after("import evomlp; evomlp.minimize(lambda x: x[:, 0], [0], 1, 'pso', 60)")
    assert loaded & {"sqlite3", "loky", "evomlp.study"} == set()
