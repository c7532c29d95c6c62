"""Which figures an audit has. Planning a run reads this, so it imports nothing."""

VERDICT_FIGURES = ("matrix", "curves")
VALUE_FIGURES = ("collisions", "agreement", "layers")
INPUT_FIGURES = ("inputs", "channels")
METAMER_FIGURES = ("metamers",)


def figure_names(network: bool, metamers: bool) -> list[str]:
    names = [*VERDICT_FIGURES, *VALUE_FIGURES]
    names += INPUT_FIGURES if network else ()
    names += METAMER_FIGURES if metamers else ()
    return names
