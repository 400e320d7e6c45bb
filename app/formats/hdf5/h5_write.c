#include <sys/stat.h>

#include "app/formats/hdf5/h5_library.h"

static distscan_status cannot_add(const char *name) {
  return RUN_FAILED("cannot write %s: %s", name, h5_reason().text);
}

// A dataset of the same name gives way, as a file would. A group holds more than was named.
static distscan_status clear_name(const char *name, hid_t file, const char *path, hid_t access) {
  const hid_t old = H5Oopen(file, path, access);
  if (old < 0) return DISTSCAN_SUCCESS;
  const bool is_dataset = H5Iget_type(old) == H5I_DATASET;
  h5_release(old);
  if (!is_dataset) return BAD_INPUT("%s is there already, and is not a dataset to replace", name);
  return H5Ldelete(file, path, access) < 0 ? cannot_add(name) : DISTSCAN_SUCCESS;
}

static distscan_status add_dataset(const char *name, hid_t file, const char *path, layout *stored) {
  hsize_t extents[H5S_MAX_RANK];
  for (int i = 0; i < stored->shape.dimensions; i++) extents[i] = stored->shape.extents[i];
  const hid_t type = h5_type_of(stored->dtype);
  const hid_t space = H5Screate_simple(stored->shape.dimensions, extents, NULL);
  const hid_t linking = H5Pcreate(H5P_LINK_CREATE), creation = H5Pcreate(H5P_DATASET_CREATE);
  const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_create_intermediate_group(linking, 1);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(creation, false);        // so that the same run gives the same file
  H5Pset_elink_acc_flags(access, H5F_ACC_RDONLY); // another file is not ours to change

  distscan_status status = clear_name(name, file, path, access);
  const hid_t dataset =
      status ? -1 : H5Dcreate2(file, path, type, space, linking, creation, access);
  if (dataset >= 0 && stored->count > 0) stored->data_offset = H5Dget_offset(dataset);
  if (!status && (dataset < 0 || stored->data_offset == HADDR_UNDEF)) status = cannot_add(name);
  const hid_t objects[] = {dataset, access, creation, linking, space, type};
  for (size_t i = 0; i < DS_LENGTH(objects); i++) h5_release(objects[i]);
  return status;
}

distscan_status h5_make_room(output_file *out) {
  const char *name = out->name;
  target *output = out->target;
  layout *stored = &out->stored;
  distscan_status status = target_hold_old(output);
  if (!status) status = target_copy_old(output);
  if (status) return status;
  if (stored->shape.dimensions > H5S_MAX_RANK)
    return BAD_INPUT("%s: HDF5 holds at most %d dimensions", name, H5S_MAX_RANK);
  struct stat copy;
  if (stat(output->temporary, &copy) != 0) return cannot_write(output);
  h5_start();
  const hid_t file = copy.st_size > 0
                         ? H5Fopen(output->temporary, H5F_ACC_RDWR, H5P_DEFAULT)
                         : H5Fcreate(output->temporary, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  if (file < 0 && copy.st_size > 0)
    return BAD_INPUT("cannot add a dataset to %s: %s", output->name, h5_reason().text);
  if (file < 0) return cannot_add(name);
  status = add_dataset(name, file, locate(name, &hdf5_format).dataset, stored);
  return H5Fclose(file) < 0 && !status ? cannot_add(name) : status;
}
