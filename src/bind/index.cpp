
#include "bind/results.hpp"

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "convert/rows.hpp"
#include "index/transaction.hpp"
#include "storage/memory_file_system.hpp"

namespace corymb::python {
namespace {

std::unique_ptr<Index> create_index(py::handle description, const std::optional<Path>& path) {
  auto schema = std::make_shared<const Schema>(encode(description));
  if (!path) return std::make_unique<Index>(schema);
  return call_without_gil(
      [&] { return std::make_unique<Index>(schema, Directory(get_local_file_system(), *path)); });
}

std::unique_ptr<Index> open_index(const Path& path, Access access) {
  return call_without_gil(
      [&] { return std::make_unique<Index>(Directory(get_local_file_system(), path), access); });
}

void save_snapshot(const Snapshot& snapshot, FileSystem& file_system, const Path& path) {
  call_without_gil([&] {
    ExecutionContext context = make_interruptible_context(1);
    Directory(file_system, path).save(snapshot, context);
  });
}

py::dict to_files(const Snapshot& snapshot) {
  MemoryFileSystem memory_file_system;
  save_snapshot(snapshot, memory_file_system, "/");
  py::dict files;
  for (auto& [name, contents] : memory_file_system.files) {
    files[py::str(name)] = py::bytes(reinterpret_cast<const char*>(contents->data()), contents->size());
    contents.reset();
  }
  return files;
}

std::unique_ptr<Index> from_files(const std::map<std::string, py::bytes>& files) {
  MemoryFileSystem memory_file_system;
  for (const auto& [name, contents] : files)
    memory_file_system.create(name)->append(std::as_bytes(std::span(std::string_view(contents))));
  return call_without_gil(
      [&] { return std::make_unique<Index>(Directory(memory_file_system, "/"), Access::kDetached); });
}

/// pybind11 requires a non-const holder type. The cast is safe because no binding modifies a Snapshot.
std::shared_ptr<Snapshot> cast_away_const(const std::shared_ptr<const Snapshot>& snapshot) {
  return std::const_pointer_cast<Snapshot>(snapshot);
}

/// Runs `write(context)` without the GIL, in a context that Ctrl-C interrupts.
template <class Write>
auto run_interruptibly(std::size_t thread_count, const Write& write) {
  return call_without_gil([&] {
    ExecutionContext context = make_interruptible_context(thread_count);
    return write(context);
  });
}

std::size_t upsert_rows(Transaction& transaction, RowReader& rows, SequencePolicy sequence_policy,
                        const Normalizer& normalizer, std::size_t thread_count) {
  const auto read_batch = [&](Batch& batch) {
    const py::gil_scoped_acquire gil;
    rows.fill_batch(batch);
    return !rows.is_exhausted();
  };
  run_interruptibly(thread_count, [&](ExecutionContext& context) {
    transaction.upsert(read_batch, sequence_policy, normalizer, context);
  });
  return rows.rows_read();
}

std::size_t remove_documents(Transaction& transaction, const Results& results) {
  if (results.snapshot != transaction.draft())
    throw ValueError("the index was modified while the ids to delete were being read");
  return run_interruptibly(
      0, [&](ExecutionContext& context) { return transaction.remove(results.hits, context); });
}

void bind_transaction(py::module_& module) {
  py::enum_<SequencePolicy>(module, "SequencePolicy")
      .value("APPEND", SequencePolicy::kAppend)
      .value("KEEP", SequencePolicy::kKeep);
  py::class_<Transaction>(module, "Transaction")
      .def(py::init<Index&>(), py::keep_alive<1, 2>())
      .def("begin_inner", &Transaction::begin_inner, py::keep_alive<0, 1>())
      .def("get_snapshot",
           [](const Transaction& transaction) { return cast_away_const(transaction.draft()); })
      .def("upsert", upsert_rows)
      .def("remove", remove_documents)
      .def("optimize",
           [](Transaction& transaction, std::size_t thread_count) {
             run_interruptibly(thread_count,
                               [&](ExecutionContext& context) { transaction.optimize(context); });
           })
      .def("commit", &Transaction::commit, py::call_guard<py::gil_scoped_release>())
      // Other threads may be reading the outer draft, so it is replaced under the GIL.
      .def("commit_inner", &Transaction::commit);
}

}  // namespace

void bind_index(py::module_& module) {
  module.def("declare_schema", [](py::handle declaration) {
    return decode(Value(Schema::declare(encode(declaration))->encoded()));
  });
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::enum_<Access>(module, "Access")
      .value("READ", Access::kRead)
      .value("WRITE", Access::kWrite)
      .value("DETACHED", Access::kDetached);

  py::class_<RowReader>(module, "RowReader")
      .def(py::init<const py::iterable&, std::size_t>())
      .def(py::init<const py::iterable&, std::size_t, std::int64_t, std::optional<Ints>>())
      .def("expect_token_lists", &RowReader::expect_token_lists)
      .def("set_row_numbers", &RowReader::set_row_numbers);

  py::class_<Index>(module, "Index")
      .def_static("create", create_index)
      .def_static("open", open_index)
      .def_static("from_files", from_files)
      .def("path",
           [](const Index& index) {
             return index.directory() ? std::optional(index.directory()->path()) : std::nullopt;
           })
      .def("head", [](const Index& index) { return cast_away_const(index.head()); })
      .def("delete_unreferenced_files", &Index::delete_unreferenced_files, WithoutGil())
      .def("refresh", &Index::refresh, WithoutGil())
      .def("close", &Index::close, WithoutGil())
      .def("verify", [](const Index& index) {
        run_interruptibly(0, [&](ExecutionContext& context) { index.verify(context); });
      });
  bind_transaction(module);

  module.def("save", [](const Snapshot& snapshot, const Path& path) {
    save_snapshot(snapshot, get_local_file_system(), path);
  });
  module.def("to_files", to_files);
}

}  // namespace corymb::python
