"""Look things up in an audit's table of blind spots."""


def having(result, descriptor, verdict="invariant"):
    table = result.blind_spots
    chosen = (table["descriptor"] == descriptor) & (table["verdict"] == verdict)
    return set(table["transformation"][chosen])


def cell(result, descriptor, transformation):
    return result.blind_spots.set_index(["descriptor", "transformation"]).loc[
        descriptor, transformation
    ]


def sentence(result, descriptor):
    return next(line for line in str(result).splitlines() if line.startswith(f"{descriptor} "))
