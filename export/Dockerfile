# An image with the model inside. The build context is the folder of numbered versions:
#   docker build --file export/Dockerfile --tag translator BASE
FROM tensorflow/serving:2.20.0

ENV MODEL_NAME=translator
COPY . /models/translator

# The image's entry point adds the model's name and path, and the ports: 8500 gRPC, 8501 REST.
CMD ["--enable_batching", "--enable_per_model_batching_parameters"]
