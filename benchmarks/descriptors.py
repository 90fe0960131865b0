"""Two classic descriptors of a silhouette, as peers: each takes ink and returns a vector.

Both ignore position, size, rotation and mirroring, and are meant for Euclidean distance.
"""

import numpy as np
from skimage import measure

HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])  # of each invariant, in the normalised moments
HARMONICS = 20
OUTLINE_POINTS = 512


def hu_moments(ink):
    """Hu's seven invariants, each brought to the first degree, so that none swamps the others.

    The usual signed logarithm jumps where an invariant passes 0, as it does for symmetric shapes.
    """
    central = measure.moments_central(np.pad(ink, 1) / 255, order=3)
    hu = measure.moments_hu(measure.moments_normalized(central, order=3))
    hu[6] = abs(hu[6])  # its sign tells mirror images apart
    roots = np.sign(hu) * np.abs(hu) ** (1 / HU_DEGREES)
    return np.r_[np.log(roots[0]) / 2, roots[1:] / roots[0]]


def elliptic_fourier(ink):
    """The semi-axes of the ellipses of Kuhl and Giardina's series for the longest contour.

    Phases are left out: normalising them by the first ellipse leaves half turns and mirror images
    open, and fails for round shapes. Harmonic k is weighted by its root, so that detail counts.
    """
    contours = measure.find_contours(np.pad(ink, 1).astype(float), ink.max() / 2)
    outline = max(contours, key=len) @ [1, 1j]
    arc = np.r_[0, np.abs(np.diff(outline)).cumsum()]
    even = np.interp(np.linspace(0, arc[-1], OUTLINE_POINTS, endpoint=False), arc, outline)
    sizes, orders = np.abs(np.fft.fft(even)), np.arange(1, HARMONICS + 1)
    forward, backward = sizes[orders], sizes[-orders]
    if backward[0] > forward[0]:
        forward, backward = backward, forward
    axes = np.array([forward + backward, forward - backward]) * np.sqrt(orders)
    return axes.ravel() / axes[0, 0]
