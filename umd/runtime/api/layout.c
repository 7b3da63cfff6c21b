/* SPDX-License-Identifier: MIT */
/* The public structures' layout, which programs have compiled in. A structure may only grow. */
#include <vnpu/vnpu.h>

#define SIZE(type, size)           _Static_assert(sizeof(type) == (size), #type)
#define FIELD(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #field)

SIZE(vnpu_context_desc, 24);
FIELD(vnpu_context_desc, wait_mode, 4);
FIELD(vnpu_context_desc, memory_limit, 8);
FIELD(vnpu_context_desc, time_limit_ns, 16);

SIZE(vnpu_context_statistics, 56);
FIELD(vnpu_context_statistics, reserved, 4);
FIELD(vnpu_context_statistics, memory_used, 8);
FIELD(vnpu_context_statistics, memory_peak, 16);
FIELD(vnpu_context_statistics, pool_size, 24);
FIELD(vnpu_context_statistics, pool_used, 32);
FIELD(vnpu_context_statistics, submissions, 40);
FIELD(vnpu_context_statistics, driver_calls, 48);

SIZE(vnpu_fault_info, 312);
FIELD(vnpu_fault_info, kind, 4);
FIELD(vnpu_fault_info, address, 8);
FIELD(vnpu_fault_info, program_counter, 16);
FIELD(vnpu_fault_info, access, 24);
FIELD(vnpu_fault_info, block, 28);
FIELD(vnpu_fault_info, thread, 40);
FIELD(vnpu_fault_info, line, 52);
FIELD(vnpu_fault_info, kernel, 56);
FIELD(vnpu_fault_info, file, 184);

SIZE(vnpu_strided_copy, 72);
FIELD(vnpu_strided_copy, reserved, 4);
FIELD(vnpu_strided_copy, destination, 8);
FIELD(vnpu_strided_copy, source, 16);
FIELD(vnpu_strided_copy, width, 24);
FIELD(vnpu_strided_copy, height, 32);
FIELD(vnpu_strided_copy, depth, 36);
FIELD(vnpu_strided_copy, destination_row_stride, 40);
FIELD(vnpu_strided_copy, destination_plane_stride, 48);
FIELD(vnpu_strided_copy, source_row_stride, 56);
FIELD(vnpu_strided_copy, source_plane_stride, 64);

SIZE(vnpu_device_properties, 176);
FIELD(vnpu_device_properties, generation, 4);
FIELD(vnpu_device_properties, name, 8);
FIELD(vnpu_device_properties, pci_address, 72);
FIELD(vnpu_device_properties, firmware_version, 104);
FIELD(vnpu_device_properties, tile_count, 136);
FIELD(vnpu_device_properties, max_threads_per_block, 140);
FIELD(vnpu_device_properties, memory_size, 144);
FIELD(vnpu_device_properties, scratchpad_size, 152);
FIELD(vnpu_device_properties, work_limit, 160);
FIELD(vnpu_device_properties, max_arguments_size, 168);
FIELD(vnpu_device_properties, constants_size, 172);

SIZE(vnpu_device_power, 24);
FIELD(vnpu_device_power, awake, 4);
FIELD(vnpu_device_power, temperature_millicelsius, 8);
FIELD(vnpu_device_power, power_milliwatts, 12);
FIELD(vnpu_device_power, clock_mhz, 16);
FIELD(vnpu_device_power, throttled, 20);

SIZE(vnpu_launch_config, 56);
FIELD(vnpu_launch_config, grid, 4);
FIELD(vnpu_launch_config, block, 16);
FIELD(vnpu_launch_config, offset, 28);
FIELD(vnpu_launch_config, shared_size, 40);
FIELD(vnpu_launch_config, stack_size, 44);
FIELD(vnpu_launch_config, indirect_grid, 48);

SIZE(vnpu_argument, 16);
FIELD(vnpu_argument, data, 0);
FIELD(vnpu_argument, size, 8);

SIZE(vnpu_memory_info, 32);
FIELD(vnpu_memory_info, kind, 4);
FIELD(vnpu_memory_info, base, 8);
FIELD(vnpu_memory_info, size, 16);
FIELD(vnpu_memory_info, flags, 24);
FIELD(vnpu_memory_info, cpu_accessible, 28);

SIZE(vnpu_specialization, 24);
FIELD(vnpu_specialization, name, 0);
FIELD(vnpu_specialization, data, 8);
FIELD(vnpu_specialization, size, 16);

SIZE(vnpu_module_desc, 72);
FIELD(vnpu_module_desc, specialization_count, 4);
FIELD(vnpu_module_desc, specializations, 8);
FIELD(vnpu_module_desc, image, 16);
FIELD(vnpu_module_desc, image_size, 24);
FIELD(vnpu_module_desc, path, 32);
FIELD(vnpu_module_desc, source, 40);
FIELD(vnpu_module_desc, source_name, 48);
FIELD(vnpu_module_desc, options, 56);
FIELD(vnpu_module_desc, option_count, 64);
FIELD(vnpu_module_desc, reserved, 68);

SIZE(vnpu_module_properties, 16);
FIELD(vnpu_module_properties, origin, 4);
FIELD(vnpu_module_properties, log, 8);

SIZE(vnpu_kernel_properties, 24);
FIELD(vnpu_kernel_properties, argument_count, 4);
FIELD(vnpu_kernel_properties, name, 8);
FIELD(vnpu_kernel_properties, static_shared_size, 16);
FIELD(vnpu_kernel_properties, default_stack_size, 20);

SIZE(vnpu_stream_check, 32);
FIELD(vnpu_stream_check, verdict, 8);
FIELD(vnpu_stream_check, release, 16);
FIELD(vnpu_stream_check, user_data, 24);

SIZE(vnpu_stream_desc, 8);
FIELD(vnpu_stream_desc, priority, 4);

SIZE(vnpu_dim3, 12);
FIELD(vnpu_dim3, x, 0);
FIELD(vnpu_dim3, y, 4);
FIELD(vnpu_dim3, z, 8);

SIZE(vnpu_trace_desc, 24);
FIELD(vnpu_trace_desc, kinds, 4);
FIELD(vnpu_trace_desc, callback, 8);
FIELD(vnpu_trace_desc, user_data, 16);

SIZE(vnpu_trace_record, 144);
FIELD(vnpu_trace_record, kind, 4);
FIELD(vnpu_trace_record, id, 8);
FIELD(vnpu_trace_record, parent_id, 16);
FIELD(vnpu_trace_record, name, 24);
FIELD(vnpu_trace_record, label, 32);
FIELD(vnpu_trace_record, start_ns, 40);
FIELD(vnpu_trace_record, end_ns, 48);
FIELD(vnpu_trace_record, thread, 56);
FIELD(vnpu_trace_record, status, 60);
FIELD(vnpu_trace_record, device, 64);
FIELD(vnpu_trace_record, stream, 72);
FIELD(vnpu_trace_record, lost, 80);
FIELD(vnpu_trace_record, active_ns, 88);
FIELD(vnpu_trace_record, tile_busy_ns, 96);
FIELD(vnpu_trace_record, blocks, 104);
FIELD(vnpu_trace_record, instructions, 112);
FIELD(vnpu_trace_record, operations, 120);
FIELD(vnpu_trace_record, bytes, 128);
FIELD(vnpu_trace_record, preemptions, 136);
FIELD(vnpu_trace_record, tile, 140);
