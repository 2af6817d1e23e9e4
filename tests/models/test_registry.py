import pytest

import fastmeta
from fastmeta.models.registry import PUBLISHED_MODELS, build_models


@pytest.mark.parametrize("name", [*PUBLISHED_MODELS, "LSSVM", "GWO-LSSVM"])
def test_name_lookup_ignores_case_and_punctuation(name):
    models = build_models([name.lower().replace("-", "_")])
    assert list(models) == [name]
    assert type(models[name]) is getattr(fastmeta, name.replace("-", ""))


def test_settings_apply_to_models_that_accept_them():
    models = build_models(["ga-bp", "DBOLSSVM"], {"hidden": 7, "ard": True, "population": 12})
    assert (models["GA-BP"].hidden, models["DBO-LSSVM"].ard) == (7, True)
    assert {model.population for model in models.values()} == {12}


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [([], {}, "is empty"), (["cnn"], {}, "Unknown model 'cnn'"), (["BP"], {"ard": True}, "'ard' for BP")],
)
def test_invalid_name_or_setting_raises(names, settings, message):
    with pytest.raises(ValueError, match=message):
        build_models(names, settings)


@pytest.mark.parametrize(
    ("name", "label", "class_names", "search"),
    [
        ("ssa_ls-svm", "SSA-LSSVM", ("LSSVM", "LSSVMClassifier"), "ssa"),
        ("PSO-BPNN", "PSO-BP", ("BP", "BPClassifier"), "pso"),
        ("dbokelm", "DBO-KELM", ("KELM", "KELMClassifier"), "dbo"),
        ("L-SHADE-ELM", "LSHADE-ELM", ("ELM", "ELMClassifier"), "lshade"),
        ("elm", "ELM", ("ELM", "ELMClassifier"), None),
        (
            "DBO+tent+levy(beta=1.2)-BP",
            "DBO+tent+levy(beta=1.2)-BP",
            ("BP", "BPClassifier"),
            "dbo+tent+levy(beta=1.2)",
        ),
    ],
)
def test_names_compose_a_method_and_a_family(name, label, class_names, search):
    for has_classes, class_name in zip((False, True), class_names, strict=True):
        model = build_models([name], has_classes=has_classes)[label]
        assert (type(model), model.search) == (getattr(fastmeta, class_name), search)


def test_settings_reach_the_search_of_an_external_model():
    model = build_models(["GWO-SVR"], {"max_evals": 7})["GWO-SVR"]
    assert (model[-1].regressor.search, model[-1].regressor.max_evals) == ("gwo", 7)
    with pytest.raises(ValueError, match=r"Unknown model 'XYZ-BP'.*methods"):
        build_models(["XYZ-BP"])
