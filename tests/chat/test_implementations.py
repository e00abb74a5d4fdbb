"""Loading tool implementations."""

import sys

from tooltune.chat.implementations import load_python_implementations
from tooltune.tools.load import load_tools


def test_python_functions_are_bound_to_the_trained_schemas(
    garden_file, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "frost_data.py").write_text("WARNING = 'None'", encoding="utf-8")
    file, tools = tmp_path / "app.py", load_tools(garden_file)
    source = "import frost_data\ndef get_frost_warning(city: str): return frost_data.WARNING\n"
    file.write_text(source + "if __name__ == '__main__': 1 / 0", encoding="utf-8")
    [executable] = load_python_implementations(file, tools)
    assert executable.tool == tools[1] and executable.function({"city": "Oslo"}) == "None"
    changed, missing = capsys.readouterr().err.splitlines()
    assert changed.endswith("get_frost_warning") and missing.endswith("water_plants")
