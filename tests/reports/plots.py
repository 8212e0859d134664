from matplotlib.figure import Figure


def drawn(plot):
    axes = Figure().add_subplot()
    plot.draw(axes)
    return axes
