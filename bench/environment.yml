# The peers. Only the benchmarks use them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - libblas=*=*openblas
  - numpy
  - scipy
  - pandas
  - scikit-learn=1.9
  - catboost
  - smt
  - statsforecast
  - statsmodels
  - pyarrow
  - pytorch-cpu
  - onnx
  - onnxruntime
