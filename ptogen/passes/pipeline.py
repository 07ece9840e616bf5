"""The passes that every PTO module goes through, in order."""

from ptogen.passes.manager import Pass

# What a kernel means is settled by these.
PREPARATION = (
    Pass("flatten", "ptogen.passes.flatten:flatten"),
    Pass("orient-left-tiles", "ptogen.passes.left_tiles:orient_left_tiles"),
    Pass("verify", "ptogen.passes.verify:verify"),
    Pass("mark-aliases", "ptogen.passes.aliasing:mark_aliases", lambda options: bool(options.may_alias)),
    Pass("normalize", "ptogen.passes.normalize:normalize"),
    Pass("fold", "ptogen.passes.fold:fold"),
    Pass("infer-layouts", "ptogen.passes.layouts:infer_layouts"),
    Pass("cover-with-sections", "ptogen.passes.sections:cover_with_sections"),
    Pass("lower-pipes", "ptogen.passes.pipes:lower_pipes"),
    Pass("check-bounds", "ptogen.passes.bounds_checks:check_bounds"),
    Pass("accumulate-in-place", "ptogen.passes.tiles.accumulation:accumulate_in_place"),
    Pass("rotate-carried-tiles", "ptogen.passes.tiles.carried:rotate_carried_tiles"),
    Pass("expand-reshapes", "ptogen.passes.tiles.reshapes:expand_reshapes"),
    Pass("pack-cube-tiles", "ptogen.passes.tiles.packing:pack_cube_tiles"),
    Pass("bind-scale-addresses", "ptogen.passes.scale_addresses:bind_scale_addresses"),
    Pass("legalize-instructions", "ptogen.passes.legalize:legalize_instructions"),
    Pass("add-scratch-tiles", "ptogen.passes.scratch:add_scratch_tiles"),
)
PLACEMENT = (
    Pass("replan", "ptogen.passes.replan:replan", lambda options: options.replan),
    Pass("fuse-registers", "ptogen.passes.fusion:fuse_registers", lambda options: options.op_fusion is not False),
    Pass("multi-buffer", "ptogen.passes.multi_buffer:multi_buffer", lambda options: options.multi_buffer),
    Pass("plan-memory", "ptogen.passes.memory:plan_memory"),
    Pass("insert-sync", "ptogen.passes.sync:insert_sync", lambda options: options.sync != "none"),
    Pass("fold-flag-ids", "ptogen.passes.fold:fold_flag_ids", lambda options: options.sync != "none"),
    Pass("write-back-scalar-stores", "ptogen.passes.write_back:write_back_scalar_stores"),
    Pass("legalize-shapes", "ptogen.passes.legalize:legalize_shapes"),
)
PIPELINE = PREPARATION + PLACEMENT
