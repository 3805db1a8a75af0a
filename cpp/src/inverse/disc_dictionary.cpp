// The assembler copies the file into the library, so no installed program has to look for it.
// It is what `sparsetomo train discs -o cpp/data/discs.npy` writes.
#include "inverse/parameterization/dictionary.hpp"

#define SPARSETOMO_TEXT(symbol) #symbol
#define SPARSETOMO_LABEL(prefix) SPARSETOMO_TEXT(prefix) "sparsetomo_disc_file"
#ifdef __APPLE__
#define SPARSETOMO_CONSTANTS ".pushsection __TEXT,__const\n"
#else
#define SPARSETOMO_CONSTANTS ".pushsection .rodata\n"
#endif

asm(SPARSETOMO_CONSTANTS ".balign 64\n" SPARSETOMO_LABEL(__USER_LABEL_PREFIX__) ":\n"
    ".incbin \"" SPARSETOMO_DISC_FILE "\"\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const Eigen::half sparsetomo_disc_file[];

namespace sparsetomo {

const Matrix<float>& get_disc_dictionary() {
  static const Matrix<float> dictionary = [] {
    constexpr Index kHeaderBytes = 128;
    Matrix<float> atoms(32 * 32, 4096);
    const Index size = std::ssize(atoms.values);
    Eigen::VectorXf::Map(atoms.values.data(), size) =
        Eigen::VectorX<Eigen::half>::Map(sparsetomo_disc_file + kHeaderBytes / 2, size)
            .cast<float>();
    return atoms;
  }();
  return dictionary;
}

}  // namespace sparsetomo
