# An image with the model inside. The build context is the folder of numbered versions:
#   docker build --file export/Dockerfile --tag translator BASE
# The image is for amd64 with AVX. For Apple Silicon, see docs/serving.md.
FROM --platform=linux/amd64 tensorflow/serving:2.20.0

ENV MODEL_NAME=translator
# For a small model, see Tuning in docs/performance.md.
ENV TF_ENABLE_ONEDNN_OPTS=1
COPY . /models/translator

# How many batches run at once, each with memory of its own. The default is one for each core.
RUN echo 'num_batch_threads { value: 2 }' > /etc/threads.pbtxt

# The image's entry point adds the model's name and path, and the ports: 8500 gRPC, 8501 REST.
CMD ["--enable_batching", "--enable_per_model_batching_parameters", "--batching_parameters_file=/etc/threads.pbtxt"]
