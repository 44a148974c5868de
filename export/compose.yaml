# The stock image on a folder of numbered versions, where it picks up each new one:
#   EXPORT_BASE=/absolute/path/to/BASE docker compose --file export/compose.yaml up
name: translator

services:
  serving:
    image: tensorflow/serving:2.20.0
    platform: linux/amd64  # The only build, and it needs AVX. For Apple Silicon, see docs/serving.md.
    command:
      - --enable_batching
      - --enable_per_model_batching_parameters
      - --batching_parameters_file=/etc/threads.pbtxt
    configs:
      - source: threads
        target: /etc/threads.pbtxt
    environment:
      MODEL_NAME: translator
      TF_ENABLE_ONEDNN_OPTS: "1"  # For a small model, see Tuning in docs/performance.md.
    volumes:
      - type: bind
        source: ${EXPORT_BASE:?Set EXPORT_BASE to the absolute path of the folder of versions}
        target: /models/translator
        read_only: true
    # The server has no authentication, so only this machine reaches it until you say otherwise.
    ports:
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    init: true
    restart: unless-stopped

configs:
  # How many batches run at once, each with memory of its own. The default is one for each core.
  threads:
    content: "num_batch_threads { value: 2 }"  # Needs Docker Compose 2.23.1 or newer.
