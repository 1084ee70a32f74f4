// A ray tracer in the usual style of an object language: every sum of two vectors is a new one.
import kotlin.math.abs
import kotlin.math.floor
import kotlin.math.sqrt

data class Vec(val x: Double, val y: Double, val z: Double) {
    operator fun plus(o: Vec) = Vec(x + o.x, y + o.y, z + o.z)
    operator fun minus(o: Vec) = Vec(x - o.x, y - o.y, z - o.z)
    operator fun times(k: Double) = Vec(x * k, y * k, z * k)
    operator fun times(o: Vec) = Vec(x * o.x, y * o.y, z * o.z)
    infix fun dot(o: Vec) = x * o.x + y * o.y + z * o.z
    fun unit() = this * (1 / sqrt(this dot this))
}
class Ray(val from: Vec, val way: Vec) { fun at(distance: Double) = from + way * distance }
class Hit(val shape: Shape, val distance: Double)
class Light(val place: Vec, val color: Vec)

abstract class Surface(val mirror: Double) { abstract fun color(at: Vec): Vec }
class Paint(val paint: Vec, mirror: Double) : Surface(mirror) { override fun color(at: Vec) = paint }
object Checks : Surface(0.3) {
    override fun color(at: Vec) = if ((floor(at.x) + floor(at.z)).toInt() % 2 == 0) Vec(1.0, 1.0, 1.0) else Vec(0.1, 0.1, 0.1)
}

interface Shape { val surface: Surface; fun hit(ray: Ray): Hit?; fun normal(at: Vec): Vec }
class Sphere(val center: Vec, val radius: Double, override val surface: Surface) : Shape {
    override fun hit(ray: Ray): Hit? {
        val toward = center - ray.from
        val along = toward dot ray.way
        val rest = radius * radius - ((toward dot toward) - along * along)
        return if (along < 0 || rest < 0) null else Hit(this, along - sqrt(rest))
    }
    override fun normal(at: Vec) = (at - center).unit()
}
class Plane(val up: Vec, override val surface: Surface) : Shape {
    override fun hit(ray: Ray) = (up dot ray.way).let { if (it >= 0) null else Hit(this, (up dot ray.from) / -it) }
    override fun normal(at: Vec) = up
}

class Scene(val shapes: List<Shape>, val lights: List<Light>) {
    fun nearest(ray: Ray) = shapes.mapNotNull { it.hit(ray) }.filter { it.distance > 1e-6 }.minByOrNull { it.distance }
    fun trace(ray: Ray, bounces: Int): Vec {
        val hit = nearest(ray) ?: return Vec(0.2, 0.3, 0.5) * abs(ray.way.y)
        val at = ray.at(hit.distance)
        val normal = hit.shape.normal(at)
        val surface = hit.shape.surface
        val lit = lights.fold(Vec(0.05, 0.05, 0.05)) { sum, light ->
            val way = (light.place - at).unit()
            if (way dot normal <= 0 || nearest(Ray(at, way)) != null) sum else sum + light.color * (way dot normal)
        } * surface.color(at)
        if (bounces == 0) return lit
        return lit + trace(Ray(at, ray.way - normal * (2 * (normal dot ray.way))), bounces - 1) * surface.mirror
    }
}

fun main() {
    val size = 700
    val spheres = List(12) { Sphere(Vec(it % 4 * 2.0 - 3, 0.8, it / 4 * 2.5 + 5), 0.8, Paint(Vec(it / 12.0, 0.6, 1 - it / 12.0), 0.4)) }
    val lights = listOf(Light(Vec(-5.0, 8.0, 0.0), Vec(0.7, 0.6, 0.5)), Light(Vec(6.0, 5.0, 2.0), Vec(0.3, 0.4, 0.5)))
    val scene = Scene(spheres + Plane(Vec(0.0, 1.0, 0.0), Checks), lights)
    var digest = 0L
    for (row in 0 until size) for (column in 0 until size) {
        val way = Vec(column.toDouble() / size - 0.5, 0.2 - row.toDouble() / size, 0.8).unit()
        val (red, green, blue) = scene.trace(Ray(Vec(0.0, 3.0, 0.0), way), 4) * 255.0
        digest = digest * 31 + red.toLong() * 65536 + green.toLong() * 256 + blue.toLong()
    }
    println("tracer $digest")
}
