"""The scripts that users would write instead: `peers.py LIBRARY JOB INPUT TARGET OUTPUT`.

LIBRARY is pandas (the usual script) or polars (the tuned one). Each job imports only what it needs.
"""

import sys
import warnings

LIBRARY, JOB, INPUT, TARGET, OUTPUT = sys.argv[1:]
POLARS = LIBRARY == "polars"
frames = __import__(LIBRARY)


def read(columns=None):
    if INPUT.endswith(".parquet"):
        return frames.read_parquet(INPUT, columns=columns)
    if INPUT.endswith(".jsonl"):
        return frames.read_ndjson(INPUT) if POLARS else frames.read_json(INPUT, lines=True)
    source, sep = sys.stdin.buffer if INPUT == "-" else INPUT, ";" if "bank" in INPUT else ","
    if not POLARS:
        return frames.read_csv(source, sep=sep, usecols=columns)
    whole_file = {"infer_schema_length": None} if "real" in INPUT else {}
    frame = frames.read_csv(source, separator=sep, columns=columns, **whole_file)
    if "adult" in INPUT:  # polars reads " 39" as text
        numeric = ["fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
        frame = frame.drop_nulls(TARGET).with_columns(
            frames.col(numeric).cast(str).str.strip_chars().cast(int)
        )
    return frame


def write(frame, path=OUTPUT):
    if path.endswith(".parquet"):
        frame.write_parquet(path) if POLARS else frame.to_parquet(path, index=False)
    elif path.endswith(".jsonl"):
        frame.write_ndjson(path) if POLARS else frame.to_json(path, orient="records", lines=True)
    else:
        frame.write_csv(path) if POLARS else frame.to_csv(path, index=False)


def take(frame, rows):
    return frame[rows] if POLARS else frame.iloc[rows]


def features(frame):
    return frame.drop(TARGET) if POLARS else frame.drop(columns=TARGET)


def inspect():
    if POLARS and INPUT != "-":
        scan = frames.scan_parquet if INPUT.endswith(".parquet") else frames.scan_csv
        print(scan(INPUT).group_by(TARGET).len().collect())
    else:
        print(read([TARGET])[TARGET].value_counts())


def columns():
    frame = read()
    print(frame[TARGET].value_counts(), frame.describe())


def split():
    import numpy as np

    frame = read()
    rows, y = np.arange(len(frame)), frame[TARGET].to_numpy()
    if JOB == "split-time":
        when = frame["time"].str.to_datetime() if POLARS else frames.to_datetime(frame["time"])
        train, test = np.split(np.argsort(when.to_numpy()), [len(rows) * 4 // 5])
    elif JOB == "split-group":
        from sklearn.model_selection import GroupShuffleSplit

        splitter = GroupShuffleSplit(1, test_size=0.2, random_state=0)
        train, test = next(splitter.split(rows, groups=frame["group"].to_numpy()))
    else:
        from sklearn.model_selection import train_test_split

        train, test = train_test_split(rows, test_size=0.2, stratify=y, random_state=0)
    write(take(frame, train))
    write(take(frame, test), OUTPUT.replace("out.", "test."))


def sampler(name):
    from imblearn import combine
    from imblearn import over_sampling as over
    from imblearn import under_sampling as under

    cores, seed = {"n_jobs": -1}, {"random_state": 0}
    return {
        "undersample": lambda: under.RandomUnderSampler(**seed),
        "oversample": lambda: over.RandomOverSampler(**seed),
        "smooth": lambda: over.RandomOverSampler(shrinkage=0.2, **seed),
        "smote": lambda: over.SMOTE(**seed),
        "smote+enn": lambda: combine.SMOTEENN(**cores, **seed),
        "smote+tomek": lambda: combine.SMOTETomek(**cores, **seed),
        "adasyn": lambda: over.ADASYN(**seed),
        "borderline-1": lambda: over.BorderlineSMOTE(**seed),
        "borderline-2": lambda: over.BorderlineSMOTE(kind="borderline-2", **seed),
        "svm": lambda: over.SVMSMOTE(**seed),
        "kmeans": lambda: over.KMeansSMOTE(cluster_balance_threshold=0.01, **seed),
        "nearmiss-1": lambda: under.NearMiss(version=1, **cores),
        "nearmiss-2": lambda: under.NearMiss(version=2, **cores),
        "nearmiss-3": lambda: under.NearMiss(version=3, **cores),
        "tomek": lambda: under.TomekLinks(**cores),
        "enn": lambda: under.EditedNearestNeighbours(**cores),
        "renn": lambda: under.RepeatedEditedNearestNeighbours(**cores),
        "allknn": lambda: under.AllKNN(**cores),
        "cnn": lambda: under.CondensedNearestNeighbour(**seed),
        "oss": lambda: under.OneSidedSelection(**cores, **seed),
        "ncr": lambda: under.NeighbourhoodCleaningRule(**cores),
        "iht": lambda: under.InstanceHardnessThreshold(**cores, **seed),
        "centroids": lambda: under.ClusterCentroids(voting="hard", **seed),
    }[name]()


def pick_rows():
    """Random resampling needs only the labels, so a skilled user passes just those."""
    import numpy as np

    frame, chosen = read(), sampler(JOB.partition("-")[0])
    chosen.fit_resample(np.zeros((len(frame), 1)), frame[TARGET].to_numpy())
    rows = chosen.sample_indices_
    rows = np.random.default_rng(0).permutation(rows) if "shuffle" in JOB else rows
    write(take(frame, rows))
    if "lineage" in JOB:
        write(frames.DataFrame({"row": np.arange(len(rows)), "source": rows}), "lineage.csv")


def resample():
    frame = read()
    x, y = features(frame), frame[TARGET].to_numpy()
    if JOB == "smotenc":
        from imblearn.over_sampling import SMOTENC

        x = x.to_pandas() if POLARS else x
        text = list(x.select_dtypes(exclude="number"))
        new, y = SMOTENC(text, random_state=0).fit_resample(x, y)
        new = frames.from_pandas(new) if POLARS else new
    else:
        new, y = sampler(JOB).fit_resample(x.to_numpy(), y)
        new = frames.DataFrame(new, **{"schema" if POLARS else "columns": list(x.columns)})
    labels = {TARGET: frames.Series(y.tolist() if y.dtype == object else y)}
    write(new.with_columns(**labels) if POLARS else new.assign(**labels))


def predictions():
    from sklearn import metrics

    frame = read()
    y, scores = frame[TARGET].to_numpy(), frame["score"].to_numpy()
    print(metrics.precision_recall_fscore_support(y, scores >= 0.5))
    print(metrics.cohen_kappa_score(y, scores >= 0.5), metrics.confusion_matrix(y, scores >= 0.5))
    print(metrics.roc_auc_score(y, scores), metrics.average_precision_score(y, scores))


def compare():
    """The default field of `--compare`, with default boosting and the same number of folds."""
    from imblearn.ensemble import BalancedBaggingClassifier
    from imblearn.pipeline import make_pipeline
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_validate
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = read()
    x, y = features(frame), frame[TARGET] == frame[TARGET].value_counts().idxmin()
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), [*x.select_dtypes("str")]),
        remainder=StandardScaler(),
    )

    def model(**options):
        return HistGradientBoostingClassifier(early_stopping=False, **options)

    names = ("undersample", "oversample", "smote", "adasyn", "smote+tomek", "smote+enn")
    milder = {"sampling_strategy": (y.sum() / (~y).sum()) ** 0.5}
    grid = [[model()], [model(class_weight="balanced")], [BalancedBaggingClassifier(model())]]
    grid += [[sampler(name), model()] for name in names]
    grid += [[sampler(name).set_params(**milder), model()] for name in ("undersample", "smote")]
    folds, scoring = StratifiedKFold(5, shuffle=True, random_state=0), ["f1", "roc_auc"]
    for steps in grid:
        scores = cross_validate(
            make_pipeline(encode, *steps), x, y, cv=folds, scoring=scoring, n_jobs=-1
        )
        print(scores["test_f1"].mean())


warnings.simplefilter("ignore")
JOBS = {"undersample": pick_rows, "oversample": pick_rows, "split": split}
JOBS |= {job.__name__: job for job in (inspect, columns, predictions, compare)}
JOBS.get(JOB.partition("-")[0], resample)()
