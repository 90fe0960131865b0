"""What a server keeps from one request to the next."""

from retrieval.index import Index
from retrieval.web.edits import Editor
from retrieval.web.guard import EditAccess
from retrieval.web.jobs import Jobs
from retrieval.web.scans import Scans
from retrieval.web.view import Limits, PinnedIndex


class Service:
    """An index, with the pictures, long jobs and edits that outlast any one of its states."""

    def __init__(self, index: Index, limits: Limits, access: EditAccess | None = None) -> None:
        self.index, self.limits, self.access = index, limits, access or EditAccess()
        self.editor, self.jobs, self.scans = Editor(index), Jobs(), Scans()
        self._view = PinnedIndex(index, index.snapshot, limits, self.scans)
        if self.access.enabled:
            index.postpones_prototypes = True

    @property
    def view(self) -> PinnedIndex:
        """The latest state."""
        view, snapshot = self._view, self.index.snapshot
        if view.snapshot is not snapshot:
            view = self._view = PinnedIndex(self.index, snapshot, self.limits, self.scans, view)
        return view
