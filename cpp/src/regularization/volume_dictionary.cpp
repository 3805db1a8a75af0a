// What `sparsetomo train patches --volumes` writes, as cpp/data/volume_patches.npy.
#include "sparse/patch_dictionary.hpp"

namespace sparsetomo {

const PatchDictionary& get_default_volume_dictionary() {
  static const std::uint8_t file[] = {
#include "volume_patch_dictionary.inc"
  };
  static const PatchDictionary dictionary = read_embedded_dictionary(file, 64, 3);
  return dictionary;
}

}  // namespace sparsetomo
