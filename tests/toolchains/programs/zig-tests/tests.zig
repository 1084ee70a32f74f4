const std = @import("std");

test "memory grows" {
    const bytes = try std.testing.allocator.alloc(u8, 10 << 20);
    defer std.testing.allocator.free(bytes);
    @memset(bytes, 7);
    try std.testing.expectEqual(7, bytes[bytes.len - 1]);
}

test "the working folder is open" {
    const file = try std.fs.cwd().openFile("build.zig", .{});
    defer file.close();
    try std.testing.expect(try file.getEndPos() > 0);
}
