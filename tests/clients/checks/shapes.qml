// Physically based materials, shadows, ambient occlusion, glow and multisampling.
import QtQuick
import QtQuick3D
import QtQuick3D.Helpers

View3D {
    id: root
    property real turn: 0
    width: 640
    height: 400
    environment: ExtendedSceneEnvironment {
        backgroundMode: SceneEnvironment.Color
        clearColor: "steelblue"
        antialiasingMode: SceneEnvironment.MSAA
        aoEnabled: true
        glowEnabled: true
    }

    PerspectiveCamera { y: 250; z: 450; eulerRotation.x: -30; clipFar: 1500 }
    DirectionalLight { eulerRotation: Qt.vector3d(-50, 30, 0); castsShadow: true; shadowMapFar: 1500 }
    Model {
        source: "#Rectangle"
        scale: Qt.vector3d(8, 8, 1)
        eulerRotation.x: -90
        castsShadows: false
        materials: PrincipledMaterial { baseColor: "silver"; roughness: 0.8 }
    }
    Repeater3D {
        model: 12
        eulerRotation.y: root.turn
        Model {
            source: ["#Sphere", "#Cube", "#Cone"][index % 3]
            position: Qt.vector3d((index % 4 - 1.5) * 150, 50, (Math.floor(index / 4) - 1) * 150)
            materials: PrincipledMaterial { baseColor: Qt.hsva(index / 12, 0.7, 1, 1); roughness: 0.2 + index / 20 }
        }
    }
}
