"""Every public name is documented, with an example that runs."""

import doctest

import matplotlib.pyplot as plt
import numpy as np
import pytest

import metriclearn


@pytest.mark.parametrize("name", metriclearn.__all__)
def test_the_example_prints_what_it_says(name):
    names = {**{public: getattr(metriclearn, public) for public in metriclearn.__all__}, "np": np}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, None)
    result = doctest.DocTestRunner().run(example)
    plt.close("all")
    assert result.attempted
    assert not result.failed
