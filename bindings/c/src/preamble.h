/* Openacre's C interface. docs/c.md is the manual.
 * Generated from bindings/c/src: OPENACRE_BLESS=1 cargo test --test header
 *
 * - A function returns an OpenacreStatus. None aborts on bad input, and no panic leaves one.
 * - Handles come through the argument `out`, and go to their _free function, which takes null too. Never free
 *   a const one. Threads may share a handle while all pass it as const; otherwise it is for one at a time.
 * - A struct with a `struct_size` can grow. Start each as OPENACRE_STRUCT(type), whether it goes in or comes out,
 *   and fill settings with their _defaults function before changing them.
 * - An array has as many items as its count or capacity says. Text is UTF-8. What goes in is not kept.
 * - A pointer for a plain result may be null, if the result is not wanted.
 */
