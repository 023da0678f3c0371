import numpy as np

from inoculum.core.hyperbolic import arcsinh, sinh_in_place


def test_arcsinh_and_its_inverse_equal_numpys():
    sizes = np.geomspace(1e-6, 1e12, 70_000)
    values = np.array([sizes, -sizes, 0 * sizes], np.float32)
    logs = arcsinh(values)
    np.testing.assert_allclose(logs, np.arcsinh(values.astype(float)), rtol=3e-7, atol=2e-7)
    sinh_in_place(logs)
    np.testing.assert_allclose(logs, values, rtol=1e-5, atol=3e-7)
