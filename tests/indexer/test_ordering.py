from indexer.ordering import natural_key


def test_numbers_in_names_are_ordered_by_value_in_any_script():
    persian_three = "\N{EXTENDED ARABIC-INDIC DIGIT THREE}"
    names = ["", "01", "1", "2", persian_three, "10", "9" * 5000, "a", "a2", "a2b", "a10", "²"]
    as_text = sorted(names)
    assert sorted(as_text, key=natural_key) == names
