# The CUDA library, built by the host compiler against the simulator. It is never installed.

add_library(simulator_options INTERFACE)
target_include_directories(simulator_options BEFORE INTERFACE .)
target_link_libraries(simulator_options INTERFACE graphrt_internal graphrt)
describe_architectures(simulator_options 75-real 80-real 90)
# A misaligned load traps, as on a GPU.
target_compile_options(simulator_options INTERFACE -O1 -fno-strict-aliasing -Wno-unknown-pragmas
                       -fsanitize=alignment -fsanitize-undefined-trap-on-error)

# The host compiler gets each .cu through a .cc, so that nvcc can have it too.
function(add_simulated_object name text)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "${text}" @ONLY)
  add_library(simulated_${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(simulated_${name} PRIVATE simulator_options)
endfunction()

add_library(simulator_parts OBJECT blocks.cc capture.cc devices.cc memory.cc primitives.cc streams.cc)
target_link_libraries(simulator_parts PRIVATE simulator_options)
set(parts simulator_parts)
foreach(source IN LISTS cuda_sources)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  if(NOT name MATCHES primitives)
    add_simulated_object(${name} "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
    list(APPEND parts simulated_${name})
  endif()
endforeach()

function(add_simulator name)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE ${ARGN} simulator_options)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic LINKER:-z,defs)
endfunction()
add_simulator(simulator ${parts})

# A simulator with one line of one source changed, which the tests must then catch.
function(plant_fault name source right wrong)
  set(path ${PROJECT_SOURCE_DIR}/src/${source})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REPLACE "${right}" "${wrong}" faulty "${text}")
  if(faulty STREQUAL text)
    message(FATAL_ERROR "${source} no longer has the line for the fault ${name}: ${right}")
  endif()
  add_simulated_object(fault_${name} "${faulty}")
  target_compile_options(simulated_fault_${name} PRIVATE -w)
  string(MAKE_C_IDENTIFIER ${source} replaced)
  list(REMOVE_ITEM parts simulated_${replaced})
  add_simulator(${name} ${parts} simulated_fault_${name})
endfunction()

plant_fault(wrong_tail array/message/cuda/softmax.cu "if (e < edges.count) use(" "use(")
plant_fault(lane_leaves array/message/cuda/softmax.cu "if (kRevisit && !work.in_hub()) return;"
            "if (kRevisit ? !work.in_hub() : !work.exists()) return;")
plant_fault(missing_barrier array/sampling/cuda/layer.cu "__syncthreads();" "")
plant_fault(overrun array/dense/cuda/ids.cu "if (ThreadId() < size) out.Set(ThreadId(), static_cast"
            "if (ThreadId() <= size) out.Set(ThreadId(), static_cast")
plant_fault(missing_wait runtime/cuda/queue.cu "waits |= earlier->" "waits = waits && earlier->")
plant_fault(missing_hand_over runtime/cuda/queue.cu "user->timeline->HoldBack(waiter, user->tick);" ";")
plant_fault(early_release runtime/cuda/queue.cu "borrowed && !strayed_ ?" "true ?")
plant_fault(early_reuse runtime/cuda/pool.cu "block.exported = true;" "block.exported = false;")
