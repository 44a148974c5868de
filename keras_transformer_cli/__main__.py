from keras_transformer_cli.app import main

main()
