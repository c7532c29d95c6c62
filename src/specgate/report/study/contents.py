"""Which figures an audit has. Planning a run reads this, so it imports nothing."""

MAP_FIGURES = ("matrix", "curves", "collisions", "agreement", "layers")
INPUT_FIGURES = ("inputs", "channels")
METAMER_FIGURES = ("metamers",)


def figure_names(network: bool, metamers: bool) -> list[str]:
    return [
        *MAP_FIGURES,
        *(INPUT_FIGURES if network else ()),
        *(METAMER_FIGURES if metamers else ()),
    ]
