// Loads and runs a SavedModel by the calls that TensorFlow Serving makes, with no Python or XLA.
//
// Usage: loader VERSION_FOLDER OP_LIBRARY...
// Each line of input is a request: a signature's name, then for each input its name, its number
// of rows, and the rows. Each line of output is a JSON object of flattened outputs. Strings travel
// both ways as "x" and then their bytes in hexadecimal.

#include <iomanip>
#include <iostream>
#include <sstream>

#include "tensorflow/c/c_api.h"
#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/compiler/jit/flags.h"

namespace tf = tensorflow;

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status.message() << "\n";
  std::exit(1);
}

tf::Tensor ReadStrings(std::istream& request) {
  int64_t rows;
  request >> rows;
  tf::Tensor tensor(tf::DT_STRING, tf::TensorShape({rows}));
  for (int64_t row = 0; row < rows; ++row) {
    std::string hex, bytes;
    request >> hex;
    for (size_t i = 1; i < hex.size(); i += 2) bytes += std::stoi(hex.substr(i, 2), nullptr, 16);
    tensor.flat<tf::tstring>()(row) = bytes;
  }
  return tensor;
}

void PrintValues(const tf::Tensor& tensor) {
  for (int64_t i = 0; i < tensor.NumElements(); ++i) {
    if (i) std::cout << ",";
    if (tensor.dtype() == tf::DT_FLOAT) {
      std::cout << std::setprecision(9) << tensor.flat<float>()(i);
      continue;
    }
    std::cout << "\"x" << std::hex << std::setfill('0');
    for (unsigned char byte : tensor.flat<tf::tstring>()(i)) std::cout << std::setw(2) << +byte;
    std::cout << std::dec << "\"";
  }
}

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    TF_Status* status = TF_NewStatus();
    TF_LoadLibrary(argv[i], status);
    if (TF_GetCode(status) != TF_OK) Check(absl::NotFoundError(TF_Message(status)));
  }
  tf::DisableXlaCompilation();
  tf::SavedModelBundle bundle;
  Check(tf::LoadSavedModel({}, {}, argv[1], {"serve"}, &bundle));

  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream request(line);
    std::string name;
    request >> name;
    // Protobuf maps are only walked: a look-up would have to hash as the library was built to.
    const tf::SignatureDef* signature = nullptr;
    for (const auto& [key, definition] : bundle.GetSignatures()) {
      if (key == name) signature = &definition;
    }
    if (!signature) Check(absl::NotFoundError("No signature " + name));

    std::vector<std::pair<std::string, tf::Tensor>> feeds;
    while (request >> name) {
      tf::Tensor rows = ReadStrings(request);
      for (const auto& [key, input] : signature->inputs()) {
        if (key == name) feeds.emplace_back(input.name(), rows);
      }
    }
    std::vector<std::string> keys, fetches;
    for (const auto& [key, output] : signature->outputs()) {
      keys.push_back(key);
      fetches.push_back(output.name());
    }
    std::vector<tf::Tensor> outputs;
    Check(bundle.session->Run(feeds, fetches, {}, &outputs));
    for (size_t i = 0; i < keys.size(); ++i) {
      std::cout << (i ? ",\"" : "{\"") << keys[i] << "\":[";
      PrintValues(outputs[i]);
      std::cout << "]";
    }
    std::cout << "}" << std::endl;
  }
}
