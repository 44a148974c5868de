# `keras-transformer serve`, which compose.yaml puts in front of TensorFlow Serving:
#   docker build -f export/front_door.Dockerfile -t front-door .
FROM python:3.11-slim

COPY setup.py pyproject.toml MANIFEST.in README.md LICENSE /source/
COPY keras_transformer /source/keras_transformer
COPY keras_transformer_cli /source/keras_transformer_cli
COPY training /source/training
COPY export /source/export
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home translator && install -d -o translator -m 700 /data

USER translator
EXPOSE 5000
ENTRYPOINT ["keras-transformer", "serve"]
