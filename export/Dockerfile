# An image with the model inside. The build context is the folder of numbered versions:
#   docker build --file export/Dockerfile --tag translator BASE
# The image is for amd64 with AVX. For Apple Silicon, see docs/serving.md.
FROM --platform=linux/amd64 tensorflow/serving:2.20.0

ENV MODEL_NAME=translator
ENV TF_ENABLE_ONEDNN_OPTS=1
COPY . /models/translator

# The image's entry point adds the model's name and path, and the ports: 8500 gRPC, 8501 REST.
# docs/serving.md gives the reason for each flag, and for leaving batching off.
CMD ["--rest_api_timeout_in_ms=600000", \
     "--rest_api_num_threads=33", \
     "--grpc_max_threads=33", \
     "--tensorflow_intra_op_parallelism=1", \
     "--tensorflow_inter_op_parallelism=16"]
