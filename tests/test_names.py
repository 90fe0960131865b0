import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for file in [*ROOT.glob("indexer/**/*.py"), *ROOT.glob("retrieval/**/*.py")]:
        for node in ast.parse(file.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(file.relative_to(ROOT).as_posix())
    assert len(homes) > 50
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
