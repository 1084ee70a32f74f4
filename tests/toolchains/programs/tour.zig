// The tour in Zig 0.15. toolchains.py says what each line must be.
const std = @import("std");

const allocator = std.heap.wasm_allocator;

fn say(comptime format: []const u8, values: anytype) !void {
    try std.fs.File.stdout().writeAll(try std.fmt.allocPrint(allocator, format ++ "\n", values));
}

fn comesFirst(_: void, left: []u8, right: []u8) bool {
    return std.mem.lessThan(u8, left, right);
}

fn tourFiles() !void {
    const work = try std.fs.cwd().openDir(".", .{ .iterate = true });
    const data = try allocator.alloc(u8, 100000);
    for (data, 0..) |*byte, position| byte.* = @intCast(position % 251);
    try work.makeDir("folder");
    try work.writeFile(.{ .sub_path = "folder/draft", .data = data });
    try work.rename("folder/draft", "folder/final");

    const file = try work.openFile("folder/final", .{});
    try file.seekTo(1000);
    var sum: u64 = 0;
    for (data[0..try file.readAll(data)]) |byte| sum += byte;
    try say("file: {d} bytes, sum {d}", .{ (try file.stat()).size, sum });
    file.close();

    var names: std.ArrayList([]u8) = .empty;
    var entries = work.iterate();
    while (try entries.next()) |entry| try names.append(allocator, try allocator.dupe(u8, entry.name));
    std.mem.sort([]u8, names.items, {}, comesFirst);
    try say("listing: {d} entries, from {s} to {s}", .{ names.items.len, names.items[0], names.getLast() });
    try work.deleteTree("folder");
    try say("removed: {}", .{if (work.statFile("folder")) |_| false else |failure| failure == error.FileNotFound});
}

pub fn main() !u8 {
    const arguments = try std.process.argsAlloc(allocator);
    try say("arguments: {s}|{s}", .{ arguments[1], arguments[2] });
    try say("greeting: {s}", .{try std.process.getEnvVarOwned(allocator, "GREETING")});
    var input: [100]u8 = undefined;
    try say("stdin: {d} bytes", .{try std.fs.File.stdin().readAll(&input)});
    try tourFiles();
    var timer = try std.time.Timer.start();
    std.Thread.sleep(20 * std.time.ns_per_ms);
    try say("slept: {}", .{timer.read() >= 20 * std.time.ns_per_ms});

    var count: u32 = 0;
    for (2..200000) |number| {
        var divisor: usize = 2;
        while (divisor * divisor <= number and number % divisor != 0) divisor += 1;
        count += @intFromBool(divisor * divisor > number);
    }
    try say("primes: {d}", .{count});
    return 7;
}
